# Atrial or ventricular septal defect, from catheter measurements.
# The protocol of Yıldız et al. 2012, on a simulated table of the same shape.
name: septal-defects
data:
  path: ../datasets/septal_defects_simulated.csv
  target: diagnosis
  positive: VSD
  note: Simulated data. It reproduces the published protocol, not the published patients.

# Five trials, each training on 7 + 7 patients and testing on the other 29.
evaluation:
  scheme: holdout
  train_per_class: 7
  repeats: 5
  threshold: 0.5  # the likeliest class, as in the paper

models:
  # The published network, on ten measurements ranked inside each trial's training rows.
  paper:
    type: hyperplane
    preset: paper
    select: {method: divergence, max_features: 10}

  # The published network, on the ten measurements that the paper kept.
  paper_published_ten:
    type: hyperplane
    preset: paper
    features: [pa_diastolic, qp_qs, right_atrial, age, pa_systolic,
               lv_systolic, aortic_mean, lv_mean, aortic_diastolic, aortic_systolic]

  # The same kind of network, trained to predict new patients rather than to fit its training rows.
  tuned:
    type: hyperplane
    select: {method: divergence, max_features: 10}
