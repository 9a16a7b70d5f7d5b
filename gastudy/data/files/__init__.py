"""A file of any format as named, typed columns. It knows nothing of studies.

A reader (`delimited`, `workbooks` or `stat_files`) turns the file into a `Grid` of cells. `layout` finds the header
and the data rows in that grid, `table` names its columns, and `columns` reads each as numbers or as a category.
"""
