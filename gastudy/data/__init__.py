"""From the user's file to numbers: file, grid, typed table, cohort, matrix."""
