"""Lets `python -m gastudy` stand in for `gastudy`."""

from gastudy.cli import main

if __name__ == "__main__":
    main()
