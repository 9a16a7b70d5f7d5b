"""What a missing value may be, given the rest of its row."""
