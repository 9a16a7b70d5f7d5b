"""The run folder's format: its tables, and how they are written, read and migrated."""
