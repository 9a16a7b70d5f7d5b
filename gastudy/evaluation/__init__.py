"""Held-out metrics, their intervals, and comparisons. Plain arrays in, numbers out."""
