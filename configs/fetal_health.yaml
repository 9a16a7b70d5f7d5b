# Normal or abnormal fetus, from 65 antenatal measurements: plain backprop beside GA-BP.
# The protocol of Feng and Wu 2018, on a simulated table of the same shape.
name: fetal-health
data:
  path: ../datasets/fetal_simulated.csv
  target: outcome
  positive: abnormal
  group: woman          # a woman's records stay on one side of every split
  note: Simulated data. It reproduces the published protocol, not the published patients.

# The paper trains on 68 + 32 records and tests on 34 + 16, once. Five trials show how much that depends on the split.
evaluation:
  scheme: holdout
  train_per_class: {normal: 68, abnormal: 32}
  repeats: 5
  threshold: 0.5  # the likeliest class, as in the paper

models:
  # 65-33-1, trained by Levenberg-Marquardt from random weights.
  bp:
    type: backprop
    preset: paper
    hidden: 33
    goal: 1e-4
    epochs: 1000

  # A genetic search cuts the inputs first. Masks are scored inside the training rows.
  ga_masks:
    type: backprop
    preset: paper
    hidden: 33
    goal: 1e-10
    select: {method: genetic}

  # A second genetic search evolves the starting weights.
  ga_masks_weights:
    type: backprop
    preset: paper
    hidden: 33
    goal: 1e-10
    init: genetic
    select: {method: genetic}
