"""A fitted model: it predicts and travels as JSON, with numpy and pandas alone."""
