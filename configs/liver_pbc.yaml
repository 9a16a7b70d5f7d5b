# Histological stage (1 to 4) of primary biliary cholangitis without a biopsy, in real Mayo Clinic patients.
# A hard, untidy table: uneven classes, many missing values, and six patients with no stage.
name: liver-pbc
data:
  path: ../datasets/liver_pbc.csv
  target: stage
  note: We used the public Mayo Clinic data on primary biliary cirrhosis (Dickson et al. 1989; CC BY 4.0).
  columns:              # what the report and the calculator call them
    age: {label: Age, unit: years}
    sex: {label: Sex}
    ascites: {label: Ascites}
    hepatomegaly: {label: Hepatomegaly}
    spider_naevi: {label: Spider naevi}
    oedema: {label: Oedema}
    bilirubin: {label: Bilirubin, unit: mg/dL}
    cholesterol: {label: Cholesterol, unit: mg/dL}
    albumin: {label: Albumin, unit: g/dL}
    urine_copper: {label: Urine copper, unit: µg/day}
    alkaline_phosphatase: {label: Alkaline phosphatase, unit: U/L}
    ast: {label: AST, unit: U/L}
    triglycerides: {label: Triglycerides, unit: mg/dL}
    platelets: {label: Platelets, unit: 10⁹/L}
    prothrombin_time: {label: Prothrombin time, unit: s}
    stage: {label: Stage}

evaluation:
  folds: 5
  repeats: 3

models:
  # Input reduction by sensitivity analysis.
  reduced:
    type: backprop
    select: {method: sensitivity}

  # Rules on at most five measurements.
  rules:
    type: hyperplane
    select: {method: divergence, max_features: 5}
