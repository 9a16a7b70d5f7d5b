"""What each column means (a `Schema`), and the patients that a table holds when it is read so (a `Cohort`).

`preparation` applies what the config says to a table, `declaration` completes the schema of the study's own table, and
`reading` reads a table by a schema. `later_tables` does the same for new patients and for validation.
"""
