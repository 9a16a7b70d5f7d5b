"""The model types and the baselines, one to a file or folder."""
