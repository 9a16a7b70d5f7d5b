"""The parts of a report. Each section is a function from a `Run` to blocks; `contents.py` lists them in order."""
