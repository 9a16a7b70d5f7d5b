"""What each column means, and the patients that a table holds when it is read so."""
