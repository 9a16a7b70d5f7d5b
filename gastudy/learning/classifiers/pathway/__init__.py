"""The evolved diagnostic pathway: which test comes next, and when to stop."""
