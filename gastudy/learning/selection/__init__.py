"""The selectors, which choose among the user's columns: by divergence, by sensitivity and by evolution."""
