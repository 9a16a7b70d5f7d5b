# Atrial or ventricular septal defect, from catheter measurements.
# The protocol of Yıldız et al. 2012, on a simulated table of the same shape.
name: septal-defects
data:
  path: ../datasets/septal_defects_simulated.csv
  target: diagnosis
  positive: VSD
  note: Simulated data. It reproduces the published protocol, not the published patients.
  columns:              # what the report and the calculator call them
    sex: {label: Sex}
    age: {label: Age, unit: years}
    right_atrial: {label: Right atrial pressure, unit: mmHg}
    rv_systolic: {label: RV systolic pressure, unit: mmHg}
    rv_diastolic: {label: RV diastolic pressure, unit: mmHg}
    rv_mean: {label: RV mean pressure, unit: mmHg}
    pa_systolic: {label: PA systolic pressure, unit: mmHg}
    pa_diastolic: {label: PA diastolic pressure, unit: mmHg}
    pa_mean: {label: PA mean pressure, unit: mmHg}
    lv_systolic: {label: LV systolic pressure, unit: mmHg}
    lv_diastolic: {label: LV diastolic pressure, unit: mmHg}
    lv_mean: {label: LV mean pressure, unit: mmHg}
    aortic_systolic: {label: Aortic systolic pressure, unit: mmHg}
    aortic_diastolic: {label: Aortic diastolic pressure, unit: mmHg}
    aortic_mean: {label: Aortic mean pressure, unit: mmHg}
    qp_qs: {label: Qp/Qs, unit: none}
    diagnosis: {label: Diagnosis}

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
