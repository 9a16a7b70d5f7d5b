name: format-1
seed: 0
data:
  id: null
  sheet: null
  encoding: null
  header: true
  decimal: null
  missing: []
  path: ../../../datasets/septal_defects_simulated.csv
  target:
  - diagnosis
  positive:
  - VSD
  group: null
  features:
  - age
  - qp_qs
  - pa_diastolic
  - right_atrial
  drop: []
  include: []
  categorical: []
  costs: {}
  note: Simulated data.
evaluation:
  scheme: cv
  folds: 2
  repeats: 1
  threshold: 0.5
  permutations: 0
  subgroups: []
baselines:
- majority
- logistic
models:
  planes:
    type: hyperplane
    preset: tuned
    max_planes: 6
    goal: 0.98
    population: 50
    generations: 3
    select:
      method: divergence
      max_features: 1
      always: []
      ridge: 1.0e-06
  network:
    type: backprop
    preset: tuned
    hidden: 2
    init: genetic
    trainer: auto
    decay: auto
    goal: 0.0
    epochs: 5
    learning_rate: 0.1
    momentum: 0.9
    population: 20
    generations: 2
    select:
      method: genetic
      preset: tuned
      max_features: null
      always: []
      budget: null
      population: 24
      generations: 2
      folds: 3
  committee:
    type: committee
    hyperplanes: 1
    backprops: 1
    generations: 0
    features:
    - qp_qs
    - pa_diastolic
