# Coronary disease at angiography in 297 real Cleveland Clinic patients. A good config to copy for your own table.
name: heart-disease
data:
  path: ../datasets/heart_disease.csv
  target: heart_disease
  note: We used the public Cleveland heart disease data (Janosi, Steinbrunn, Pfisterer and Detrano; CC BY 4.0).
  columns:              # what the report and the calculator call them
    heart_disease: {label: Coronary disease}
    age: {label: Age, unit: years}
    sex: {label: Sex}
    chest_pain: {label: Chest pain}
    resting_pressure: {label: Resting blood pressure, unit: mmHg}
    cholesterol: {label: Cholesterol, unit: mg/dL}
    high_fasting_glucose: {label: High fasting glucose}
    resting_ecg: {label: Resting ECG}
    max_heart_rate: {label: Peak heart rate, unit: beats/min}
    exercise_angina: {label: Angina on exercise}
    st_depression: {label: ST depression, unit: mm}
    st_slope: {label: ST slope}
    fluoroscopy_vessels: {label: Vessels on fluoroscopy, unit: none}
    thallium_scan: {label: Thallium scan}

evaluation:
  folds: 5
  repeats: 5
  subgroups: [sex]      # also report the scores of women and of men

baselines: [majority, logistic]

models:
  # A genetic search chooses the measurements; a backprop network starts from evolved weights.
  gabp:
    type: backprop
    init: genetic
    select: {method: genetic}

  # A few evolved hyperplanes, which the report prints as rules.
  hyperplane:
    type: hyperplane

  # A bedside card: whole-number points for a few items, and the risk for each total.
  score:
    type: score
