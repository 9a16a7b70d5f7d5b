"""The genetic algorithm: one DEAP loop for planes, weights and masks. It knows nothing of patients."""
