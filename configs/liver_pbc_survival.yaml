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
  note: Mayo Clinic primary biliary cirrhosis data (Dickson et al. 1989; CC BY 4.0).
  columns:
    followup_days: {label: Time since registration, unit: days}
    age: {label: Age, unit: years}
    bilirubin: {label: Bilirubin, unit: mg/dL}
    albumin: {label: Albumin, unit: g/dL}
    prothrombin_time: {label: Prothrombin time, unit: s}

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
