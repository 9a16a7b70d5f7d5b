"""The limits that all evidence keeps to. The report reads them too, so this file imports nothing."""

ALPHA = 0.05
# Cases, and patients who are not, that a centre needs for figures of its own.
FEWEST_CASES_IN_CENTRE = 5
