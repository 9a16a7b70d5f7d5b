# Histological stage (1 to 4) of primary biliary cholangitis without a biopsy, in real Mayo Clinic patients.
# A hard, untidy table: uneven classes, many missing values, and six patients with no stage.
name: liver-pbc
data:
  path: ../datasets/liver_pbc.csv
  target: stage
  note: Mayo Clinic primary biliary cirrhosis data (Dickson et al. 1989; CC BY 4.0).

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
