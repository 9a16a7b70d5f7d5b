"""The report files of a run folder: figures/ and report.html."""

from gastudy.files import write_text
from gastudy.report.contents import DOCUMENT, compose
from gastudy.report.output import pictures
from gastudy.report.run import Run
from gastudy.report.writers.html import to_html
from gastudy.runfolder.folder import RunFolder

FIGURES = "figures"


def write_report_files(folder: RunFolder) -> None:
    """Write each figure as SVG, and last the page that holds them all."""
    blocks = compose(Run(folder), DOCUMENT)
    drawn = pictures(blocks, "svg")
    (folder.path / FIGURES).mkdir(exist_ok=True)
    for name, svg in drawn.items():
        (folder.path / FIGURES / f"{name}.svg").write_bytes(svg)
    write_text(folder.path / "report.html", to_html(blocks, drawn))
