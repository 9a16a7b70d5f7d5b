"""The evolved points score: its candidate items, the search among them, and the estimator."""
