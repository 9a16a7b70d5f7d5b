"""From a user's file to a cohort: reading files, detecting a schema, and reading the patients by it."""
