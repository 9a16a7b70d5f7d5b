# Five-year risk of death in primary biliary cholangitis, in real Mayo Clinic patients.
# Some were followed for less than five years, and some had a transplant first.
name: liver-pbc-survival
data:
  path: ../datasets/liver_pbc_survival.csv
  target: status
  positive: death
  time: followup_days
  horizon: 1825
  competing: transplant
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
    followup_days: {label: Time since registration, unit: days}
    status: {label: Status}

evaluation:
  folds: 5
  repeats: 3
  # Do the other measurements add anything to age and bilirubin?
  compare: [[panel, age_and_bilirubin]]

models:
  panel:
    type: backprop
    select: {method: genetic, max_features: 6}

  age_and_bilirubin:
    type: backprop
    features: [age, bilirubin]
