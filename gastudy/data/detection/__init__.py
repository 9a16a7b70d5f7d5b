"""Proposes a schema for a table, and does nothing else."""
