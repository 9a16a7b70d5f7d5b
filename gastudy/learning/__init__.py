"""What classifiers and selectors are built from: the estimator base, batches of networks, and trainers."""
