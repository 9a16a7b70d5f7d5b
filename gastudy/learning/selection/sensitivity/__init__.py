"""Input reduction by sensitivity analysis."""
