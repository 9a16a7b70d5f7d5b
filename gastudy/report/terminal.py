"""What `run` and `resume` print when they end. It is apart from `build` so that it needs no matplotlib."""

from rich.console import Console

from gastudy.report.contents import SUMMARY, compose
from gastudy.report.run import Run
from gastudy.report.writers.console import print_blocks
from gastudy.study.runfolder.folder import RunFolder


def print_summary(folder: RunFolder, console: Console) -> None:
    """Print the verdict and the held-out scores."""
    print_blocks(compose(Run(folder), SUMMARY), console)
