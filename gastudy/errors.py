"""The error that blames the user's input rather than the program."""


class InputError(ValueError):
    """Bad input. The message names the file, the place, the cause and the fix; the command line exits with 2."""
