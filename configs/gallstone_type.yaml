# Cholesterol, pigment or mixed stones: which of 86 measurements matter, and in which direction?
# The input reduction of Anikin and Chapkin, on a simulated table with eight planted effects (datasets/README.md).
name: gallstone-type
data:
  path: ../datasets/gallstone_simulated.csv
  target: stone_type
  drop: [gallbladder, common_duct, intrahepatic_ducts, multiple]   # the outcomes of gallstone_site.yaml
  note: Simulated data. It reproduces the published method, not the published patients.

evaluation:
  folds: 5
  repeats: 2
  threshold: 0.5  # the likeliest class, as in the paper

models:
  all_inputs:
    type: backprop

  # Train, cut the inputs that the network is least sensitive to, and train again.
  reduced:
    type: backprop
    select: {method: sensitivity}
