"""A run folder as tables, figures and documents."""
