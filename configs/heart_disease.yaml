# Coronary disease at angiography in 297 real Cleveland Clinic patients. A good config to copy for your own table.
name: heart-disease
data:
  path: ../datasets/heart_disease.csv
  target: heart_disease
  note: Cleveland heart disease data (Janosi, Steinbrunn, Pfisterer and Detrano; CC BY 4.0).

evaluation:
  folds: 5
  repeats: 5
  subgroups: [sex]      # also report the scores of women and of men

baselines: [majority, logistic]

models:
  # A few evolved hyperplanes, which the report prints as rules.
  hyperplane:
    type: hyperplane

  # A genetic search chooses the measurements; a backprop network starts from evolved weights.
  gabp:
    type: backprop
    init: genetic
    select: {method: genetic}
