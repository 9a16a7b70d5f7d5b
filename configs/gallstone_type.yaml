# Cholesterol, pigment or mixed stones: which of 86 measurements matter, and in which direction?
# The input reduction of Anikin and Chapkin, on a simulated table with eight planted effects (datasets/README.md).
name: gallstone-type
data:
  path: ../datasets/gallstone_simulated.csv
  target: stone_type
  drop: [gallbladder, common_duct, intrahepatic_ducts, multiple]   # the outcomes of gallstone_site.yaml
  note: Simulated data. It reproduces the published method, not the published patients.
  columns:              # what the report and the calculator call them
    age: {label: Age, unit: years}
    height: {label: Height, unit: cm}
    years_of_symptoms: {label: Years of symptoms, unit: years}
    systolic_pressure: {label: Systolic pressure, unit: mmHg}
    diastolic_pressure: {label: Diastolic pressure, unit: mmHg}
    pulse: {label: Pulse, unit: beats/min}
    haemoglobin: {label: Haemoglobin, unit: g/L}
    white_cells: {label: White cells, unit: 10⁹/L}
    platelets: {label: Platelets, unit: 10⁹/L}
    sedimentation_rate: {label: Sedimentation rate, unit: mm/h}
    prothrombin_index: {label: Prothrombin index, unit: "%"}
    fibrinogen: {label: Fibrinogen, unit: g/L}
    glucose: {label: Glucose, unit: mmol/L}
    urea: {label: Urea, unit: mmol/L}
    creatinine: {label: Creatinine, unit: µmol/L}
    total_protein: {label: Total protein, unit: g/L}
    albumin: {label: Albumin, unit: g/L}
    gamma_globulin: {label: Gamma globulin, unit: g/L}
    alt: {label: ALT, unit: U/L}
    ast: {label: AST, unit: U/L}
    alkaline_phosphatase: {label: Alkaline phosphatase, unit: U/L}
    ggt: {label: GGT, unit: U/L}
    amylase: {label: Amylase, unit: U/L}
    serum_bilirubin: {label: Serum bilirubin, unit: µmol/L}
    serum_cholesterol: {label: Serum cholesterol, unit: mmol/L}
    triglycerides: {label: Triglycerides, unit: mmol/L}
    thymol_test: {label: Thymol test, unit: none}
    bile_direct_bilirubin: {label: Bile direct bilirubin, unit: µmol/L}
    bile_indirect_bilirubin: {label: Bile indirect bilirubin, unit: µmol/L}
    bile_cholesterol: {label: Bile cholesterol, unit: mmol/L}
    bile_acids: {label: Bile acids, unit: mmol/L}
    bile_phospholipids: {label: Bile phospholipids, unit: mmol/L}
    bile_calcium: {label: Bile calcium, unit: mmol/L}
    bile_protein: {label: Bile protein, unit: g/L}
    bile_ph: {label: Bile pH, unit: none}
    bile_viscosity: {label: Bile viscosity, unit: none}
    gallbladder_wall: {label: Gallbladder wall, unit: mm}
    gallbladder_volume: {label: Gallbladder volume, unit: mL}
    liver_span: {label: Liver span, unit: mm}
    necrosis_area: {label: Necrosis area, unit: "%"}
    hepatocyte_dna: {label: Hepatocyte DNA, unit: none}
    hepatocyte_rna: {label: Hepatocyte RNA, unit: none}
    binuclear_hepatocytes: {label: Binuclear hepatocytes, unit: "%"}
    female: {label: Female}
    obesity: {label: Obesity}
    diabetes: {label: Diabetes}
    smoker: {label: Smoker}
    alcoholic_liver_disease: {label: Alcoholic liver disease}
    past_hepatitis: {label: Past hepatitis}
    haemolysis: {label: Haemolysis}
    family_history: {label: Family history}
    past_abdominal_surgery: {label: Past abdominal surgery}
    past_pancreatitis: {label: Past pancreatitis}
    peptic_ulcer: {label: Peptic ulcer}
    hypertension: {label: Hypertension}
    lipid_drugs: {label: Lipid drugs}
    constant_pain: {label: Constant pain}
    biliary_colic: {label: Biliary colic}
    back_pain: {label: Back pain}
    nausea: {label: Nausea}
    vomiting: {label: Vomiting}
    bitter_taste: {label: Bitter taste}
    heartburn: {label: Heartburn}
    bloating: {label: Bloating}
    constipation: {label: Constipation}
    weight_loss: {label: Weight loss}
    fatigue: {label: Fatigue}
    fever: {label: Fever}
    itching: {label: Itching}
    jaundice: {label: Jaundice}
    dark_urine: {label: Dark urine}
    murphy_sign: {label: Murphy sign}
    enlarged_spleen: {label: Enlarged spleen}
    ascites: {label: Ascites}
    portal_hypertension: {label: Portal hypertension}
    portal_fibrosis: {label: Portal fibrosis}
    fatty_change: {label: Fatty change}
    hydropic_change: {label: Hydropic change}
    extracellular_cholestasis: {label: Extracellular cholestasis}
    intracellular_cholestasis: {label: Intracellular cholestasis}
    duct_proliferation: {label: Duct proliferation}
    portal_infiltrate: {label: Portal infiltrate}
    lobular_infiltrate: {label: Lobular infiltrate}
    kupffer_cell_activation: {label: Kupffer cell activation}
    lipofuscin: {label: Lipofuscin}
    bile_culture_positive: {label: Bile culture positive}
    stone_type: {label: Stone type, level_labels: {cholesterol: cholesterol stones, pigment: pigment stones, mixed: mixed stones}}

evaluation:
  folds: 5
  repeats: 2
  threshold: 0.5  # the likeliest class, as in the paper

models:
  # Train, cut the inputs that the network is least sensitive to, and train again.
  reduced:
    type: backprop
    select: {method: sensitivity}

  all_inputs:
    type: backprop
