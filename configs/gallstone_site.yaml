# Where the stones lie, and whether there are several: four yes/no labels from one network.
# The second network of Anikin and Chapkin, on a simulated table with two planted effects a label (datasets/README.md).
name: gallstone-site
data:
  path: ../datasets/gallstone_simulated.csv
  target: [gallbladder, common_duct, intrahepatic_ducts, multiple]   # a list makes the study multi-label
  drop: [stone_type]    # the outcome of gallstone_type.yaml
  note: Simulated data. It reproduces the published method, not the published patients.

evaluation:
  folds: 5
  repeats: 2
  threshold: 0.5  # the likeliest class, as in the paper

models:
  # One network with an output for each label, and one set of measurements for all four.
  reduced:
    type: backprop
    select: {method: sensitivity}
