# Malignant or benign, from 30 measurements of cell nuclei in 569 real fine-needle aspirates.
name: breast-cancer
data:
  path: ../datasets/breast_cancer.csv
  target: diagnosis
  positive: malignant
  note: We used the public Wisconsin diagnostic breast cancer data (Wolberg, Mangasarian, Street and Street; CC BY 4.0).
  columns:              # what the report and the calculator call them
    # The source states no units.
    mean_radius: {label: Mean radius, unit: none}
    mean_texture: {label: Mean texture, unit: none}
    mean_perimeter: {label: Mean perimeter, unit: none}
    mean_area: {label: Mean area, unit: none}
    mean_smoothness: {label: Mean smoothness, unit: none}
    mean_compactness: {label: Mean compactness, unit: none}
    mean_concavity: {label: Mean concavity, unit: none}
    mean_concave_points: {label: Mean concave points, unit: none}
    mean_symmetry: {label: Mean symmetry, unit: none}
    mean_fractal_dimension: {label: Mean fractal dimension, unit: none}
    radius_error: {label: Radius error, unit: none}
    texture_error: {label: Texture error, unit: none}
    perimeter_error: {label: Perimeter error, unit: none}
    area_error: {label: Area error, unit: none}
    smoothness_error: {label: Smoothness error, unit: none}
    compactness_error: {label: Compactness error, unit: none}
    concavity_error: {label: Concavity error, unit: none}
    concave_points_error: {label: Concave points error, unit: none}
    symmetry_error: {label: Symmetry error, unit: none}
    fractal_dimension_error: {label: Fractal dimension error, unit: none}
    worst_radius: {label: Worst radius, unit: none}
    worst_texture: {label: Worst texture, unit: none}
    worst_perimeter: {label: Worst perimeter, unit: none}
    worst_area: {label: Worst area, unit: none}
    worst_smoothness: {label: Worst smoothness, unit: none}
    worst_compactness: {label: Worst compactness, unit: none}
    worst_concavity: {label: Worst concavity, unit: none}
    worst_concave_points: {label: Worst concave points, unit: none}
    worst_symmetry: {label: Worst symmetry, unit: none}
    worst_fractal_dimension: {label: Worst fractal dimension, unit: none}
    diagnosis: {label: Diagnosis, level_labels: {malignant: malignancy, benign: a benign mass}}

# 500 patients train and 69 test. One such split says little, so it is drawn ten times.
evaluation:
  scheme: holdout
  test_size: 0.121
  repeats: 10

models:
  # Genetically chosen measurements, from evolved weights.
  gabp:
    type: backprop
    init: genetic
    select: {method: genetic}

  # All 30 measurements, from random weights.
  bp:
    type: backprop
    init: random
