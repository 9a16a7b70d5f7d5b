# Malignant or benign, from 30 measurements of cell nuclei in 569 real fine-needle aspirates.
name: breast-cancer
data:
  path: ../datasets/breast_cancer.csv
  target: diagnosis
  positive: malignant
  note: Wisconsin diagnostic breast cancer data (Wolberg, Mangasarian, Street and Street; CC BY 4.0).

# 500 patients train and 69 test. One such split says little, so it is drawn ten times.
evaluation:
  scheme: holdout
  test_size: 0.121
  repeats: 10

models:
  # All 30 measurements, from random weights.
  bp:
    type: backprop
    init: random

  # Genetically chosen measurements, from evolved weights.
  gabp:
    type: backprop
    init: genetic
    select: {method: genetic}
