"""The report files of a run folder: figures/ and report.html."""

from gastudy.report import drawing
from gastudy.report.contents import DOCUMENT, compose
from gastudy.report.document import Figure
from gastudy.report.run import Run
from gastudy.report.writers.html import to_html
from gastudy.storage import write_text
from gastudy.study.execution.workers import run_forked
from gastudy.study.runfolder.folder import RunFolder

FIGURES = "figures"


def write_report_files(folder: RunFolder, jobs: int | None) -> None:
    """Write each figure as SVG, and last the page that holds them all."""
    blocks = compose(Run(folder), DOCUMENT)
    figures = {block.name: block for block in blocks if isinstance(block, Figure)}

    def draw(name: str) -> dict[str, bytes]:
        return {"svg": drawing.render(figures[name], "svg")}

    svg_by_name = {name: reply["svg"] for name, reply in run_forked(draw, list(figures), jobs)}
    figure_folder = folder.path / FIGURES
    figure_folder.mkdir(exist_ok=True)
    for name, svg in svg_by_name.items():
        (figure_folder / f"{name}.svg").write_bytes(svg)
    write_text(folder.path / "report.html", to_html(blocks, svg_by_name))
