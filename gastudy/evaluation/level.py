"""Limits that the statistics and the report share. This module imports nothing, so that the report loads quickly."""

# The level of every test, and one minus the coverage of every interval.
ALPHA = 0.05
# A centre gets figures of its own only with this many patients in each of two classes.
FEWEST_CASES_IN_CENTRE = 5
