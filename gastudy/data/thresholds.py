"""Every threshold that decides which data are discarded, set aside or read as missing, each with its reason.

Most are heuristics, and `benchmarks/reading.py` checks them against real tables. Code reads them as
`thresholds.NAME`, so that a search for that word finds every such decision.
"""

# ======================================================================================================================
# Reading a file and building a cohort (`files/`, `cohort/`)
# ======================================================================================================================


# ======================================================================================================================
# Detecting a schema (`detection/`)
# ======================================================================================================================

# A finding of target leakage counts only if chance would give it in under one table in this many.
LEAKAGE_ODDS = 1000
