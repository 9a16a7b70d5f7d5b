"""One module a format: each turns the same blocks into its own kind of document."""
