"""The level of every test and interval. The report reads it too, so this file imports nothing."""

ALPHA = 0.05
