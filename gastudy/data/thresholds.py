"""Every threshold that decides which data are discarded, set aside or read as missing, each with its reason.

Most are heuristics, and `benchmarks/reading.py` checks them against real tables. Code reads them as
`thresholds.NAME`, so that a search for that word finds every such decision.
"""

# ======================================================================================================================
# Reading a file and building a cohort (`files/`, `cohort/`)
# ======================================================================================================================

# --- Rows above the patients: titles, the header and units ---

# A title fills few cells. A row is as wide as the table if it fills over this share of a full row's cells.
TABLE_ROW_MIN_FILLED_SHARE = 0.5
# The quantile of the rows' widths that stands for a full row. It is high, so that many title rows do not lower it.
FULL_ROW_QUANTILE = 0.75
# A title may name the target too. Of the rows that do, the header has at least this share of the wordiest one's words.
HEADER_MIN_WORD_SHARE = 0.75
# A few columns may be named by a year or a dose. A row with a greater share of numbers than this holds values.
HEADER_MAX_NUMBER_SHARE = 0.25
# A header that no known name reveals is sought in this many wide rows. Further down, a row of words is a patient's.
HEADER_MAX_CANDIDATE_ROWS = 5
# Room under the header for a second line of names, the units and a ruled line.
MAX_UNIT_ROWS = 3

# --- Rows among and below the patients: headings, totals and footnotes ---

# Totals and footnotes are sought this far up from the last row, which is room for a long legend.
FOOTER_ROWS = 30
# A row with one filled cell is a heading only in a table this wide. With two columns it may just lack a value.
HEADING_MIN_TABLE_COLUMNS = 3
# A footnote fills at most this share of the table's columns, unless it has a word where numbers belong.
FOOTNOTE_MAX_FILLED_SHARE = 0.5
# A workbook's row is a total if at least this share of its cells sum up their columns. The rest may be labels.
TOTAL_MIN_FORMULA_SHARE = 0.5
# With fewer rows above it, a patient's values could equal the columns' sums or means by chance.
TOTAL_MIN_ROWS_ABOVE = 5
# This many of a row's numbers are compared with their columns: enough to rule out chance, and quick in a wide table.
TOTAL_MAX_COLUMNS_COMPARED = 20
# A column is evidence only with this many values other than zero. With fewer, its sum is often one of its values.
TOTAL_MIN_NONZERO_VALUES = 3
# It also needs this many different values, since every patient equals the minimum or the maximum of a yes/no column.
SUMMARY_MIN_DISTINCT_VALUES = 3
# No patient equals the sum of a yes/no column, so for sums two different values are enough.
SUM_MIN_DISTINCT_VALUES = 2
# The relative error allowed in a row labelled Max, Min or SD, whose figures are often rounded to two digits.
LABELLED_SUMMARY_TOLERANCE = 0.02
# The relative error allowed in a row without a label, where the figures are the only evidence.
UNLABELLED_SUMMARY_TOLERANCE = 1e-3
# A row without a label must hold the sums of this many columns, or the means or counts of that many. A patient is
# far more likely to equal a mean than a sum.
UNLABELLED_SUMS_MIN_COLUMNS = 2
UNLABELLED_MEANS_MIN_COLUMNS = 3
# A label of up to this many letters, such as Max or SD, may be a patient's name or initials.
INITIALS_MAX_LETTERS = 3


# ======================================================================================================================
# Detecting a schema (`detection/`)
# ======================================================================================================================

# A finding of target leakage counts only if chance would give it in under one table in this many.
LEAKAGE_ODDS = 1000
