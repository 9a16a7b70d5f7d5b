"""Selection by evolving masks."""
