"""A file of any format as named, typed columns. It knows nothing of studies."""
