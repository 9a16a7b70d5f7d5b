"""From a config to splits, fits and a run folder."""
