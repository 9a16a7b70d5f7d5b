"""The ways in which models are tested, one to a file. Every model and baseline of a study shares their splits."""
