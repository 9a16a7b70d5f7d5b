# Normal or abnormal fetus, from 65 antenatal measurements: plain backprop beside GA-BP.
# The protocol of Feng and Wu 2018, on a simulated table of the same shape.
name: fetal-health
data:
  path: ../datasets/fetal_simulated.csv
  target: outcome
  positive: abnormal
  group: woman          # a woman's records stay on one side of every split
  note: Simulated data. It reproduces the published protocol, not the published patients.
  columns:              # what the report and the calculator call them
    gestational_week: {label: Gestational week, unit: weeks}
    age: {label: Age, unit: years}
    height: {label: Height, unit: cm}
    weight: {label: Weight, unit: kg}
    fundal_height: {label: Fundal height, unit: cm}
    systolic_pressure: {label: Systolic pressure, unit: mmHg}
    diastolic_pressure: {label: Diastolic pressure, unit: mmHg}
    maternal_heart_rate: {label: Maternal heart rate, unit: beats/min}
    fhr_baseline: {label: FHR baseline, unit: beats/min}
    fhr_variability: {label: FHR variability, unit: beats/min}
    white_cells: {label: White cells, unit: 10⁹/L}
    red_cells: {label: Red cells, unit: 10¹²/L}
    haemoglobin: {label: Haemoglobin, unit: g/L}
    haematocrit: {label: Haematocrit, unit: "%"}
    mcv: {label: MCV, unit: fL}
    mch: {label: MCH, unit: pg}
    mchc: {label: MCHC, unit: g/L}
    rdw_cv: {label: RDW CV, unit: "%"}
    rdw_sd: {label: RDW SD, unit: fL}
    platelets: {label: Platelets, unit: 10⁹/L}
    mpv: {label: MPV, unit: fL}
    pdw: {label: PDW, unit: fL}
    plateletcrit: {label: Plateletcrit, unit: "%"}
    large_platelet_ratio: {label: Large platelet ratio, unit: "%"}
    neutrophils: {label: Neutrophils, unit: 10⁹/L}
    lymphocytes: {label: Lymphocytes, unit: 10⁹/L}
    monocytes: {label: Monocytes, unit: 10⁹/L}
    eosinophils: {label: Eosinophils, unit: 10⁹/L}
    basophils: {label: Basophils, unit: 10⁹/L}
    neutrophil_percent: {label: Neutrophil percent, unit: "%"}
    lymphocyte_percent: {label: Lymphocyte percent, unit: "%"}
    monocyte_percent: {label: Monocyte percent, unit: "%"}
    eosinophil_percent: {label: Eosinophil percent, unit: "%"}
    basophil_percent: {label: Basophil percent, unit: "%"}
    urine_ph: {label: Urine pH, unit: none}
    urine_osmolality: {label: Urine osmolality, unit: mOsm/kg}
    urine_white_cells: {label: Urine white cells, unit: per µL}
    urine_red_cells: {label: Urine red cells, unit: per µL}
    urine_epithelial_cells: {label: Urine epithelial cells, unit: per µL}
    biparietal_diameter: {label: Biparietal diameter, unit: mm}
    head_circumference: {label: Head circumference, unit: mm}
    abdominal_circumference: {label: Abdominal circumference, unit: mm}
    femur_length: {label: Femur length, unit: mm}
    humerus_length: {label: Humerus length, unit: mm}
    amniotic_fluid_index: {label: Amniotic fluid index, unit: mm}
    deepest_pocket: {label: Deepest pocket, unit: mm}
    placental_thickness: {label: Placental thickness, unit: mm}
    umbilical_sd_ratio: {label: Umbilical S/D ratio, unit: none}
    cerebral_pulsatility: {label: Cerebral pulsatility, unit: none}
    alt: {label: ALT, unit: U/L}
    ast: {label: AST, unit: U/L}
    bile_acids: {label: Bile acids, unit: µmol/L}
    creatinine: {label: Creatinine, unit: µmol/L}
    uric_acid: {label: Uric acid, unit: µmol/L}
    cloudy_amniotic_fluid: {label: Cloudy amniotic fluid}
    nuchal_cord: {label: Nuchal cord}
    breech: {label: Breech}
    urine_protein: {label: Urine protein}
    urine_glucose: {label: Urine glucose}
    urine_ketones: {label: Urine ketones}
    urine_nitrite: {label: Urine nitrite}
    urine_blood: {label: Urine blood}
    urine_bilirubin: {label: Urine bilirubin}
    urine_urobilinogen: {label: Urine urobilinogen}
    urine_esterase: {label: Urine esterase}
    outcome: {label: Outcome, level_labels: {abnormal: an abnormal fetus, normal: a normal fetus}}

# The paper trains on 68 + 32 records and tests on 34 + 16, once. Five trials show how much that depends on the split.
evaluation:
  scheme: holdout
  train_per_class: {normal: 68, abnormal: 32}
  repeats: 5
  threshold: 0.5  # the likeliest class, as in the paper

models:
  # One genetic search cuts the inputs, and a second evolves the starting weights.
  ga_masks_weights:
    type: backprop
    preset: paper
    hidden: 33
    goal: 1e-10
    init: genetic
    select: {method: genetic}

  # Only the first of those searches. Masks are scored inside the training rows.
  ga_masks:
    type: backprop
    preset: paper
    hidden: 33
    goal: 1e-10
    select: {method: genetic}

  # 65-33-1, trained by Levenberg-Marquardt from random weights.
  bp:
    type: backprop
    preset: paper
    hidden: 33
    goal: 1e-4
    epochs: 1000
