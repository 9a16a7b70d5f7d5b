"""Where a published score that gives no risks was cut."""

from collections.abc import Iterator

from gastudy.report.document import Block, Paragraph
from gastudy.report.run import Run
from gastudy.report.wording import measured


def cut_offs(run: Run) -> Iterator[Block]:
    """Those that were chosen here. One that the config gives is in the Methods."""
    for model in run.models:
        if not run.gives_risks(model) and run.config["models"][model].get("cut") is None:
            for target in run.targets:
                yield Paragraph(
                    f"Each training split chose its own cut-off for {model}{run.about(target)}. Chosen on all rows, "
                    f"it is {measured(run.entries[model]['threshold'][target.name])}.",
                    "note",
                )
