"""Several horizons from one model: its discrimination and calibration at each horizon."""

from collections.abc import Iterator

from gastudy.report.document import Block, Cell, Number, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import listed, sentences
from gastudy.study.runfolder import tables

# Each metric's heading and format.
COLUMNS = {
    "auc": ("AUC (95% CI)", ".2f"),
    "expected_risk": ("Mean predicted", ".1%"),
    "observed_risk": ("Observed (95% CI)", ".1%"),
    "calibration_slope": ("Calibration slope (95% CI)", ".2f"),
    "brier": ("Brier score", ".3f"),
}
WITHOUT_INTERVAL = ("expected_risk", "brier")


def method(run: Run) -> str:
    """For the Methods: where the earlier risks came from. Nothing if there is one horizon."""
    if not run.several_horizons:
        return ""
    *earlier, longest = [run.time(horizon) for horizon in run.several_horizons]
    return (
        f"Risks by {listed(earlier, most=None)} were derived from each model's risk by {longest}, as shares of its "
        "cumulative hazard that were fitted on the training set, so that no patient's risk falls with time."
    )


def results(run: Run) -> Iterator[Block]:
    """For the Results: a pointer to the table of the verdict's model."""
    for table in of_subject(run):
        yield Paragraph(f"The same model gave a risk by each of the horizons{see(table='horizons')}.")
        yield table


def of_subject(run: Run) -> Iterator[Table]:
    """The verdict's model at each horizon."""
    for target in run.targets:
        model = run.subject(target)
        if model and (rows := _rows(run, model)):
            caption = f"Held-out performance of {run.called(model)} at each horizon"
            yield Table("horizons", caption, ["Horizon", *_headings()], rows, _note())


def details(run: Run) -> Iterator[Block]:
    """For the supplement: every model and baseline at each horizon, unless the study has only one model."""
    models = [name for name in run.entries if name != "majority"]
    rows: list[list[Cell]] = []
    for model in models:
        for position, row in enumerate(_rows(run, model)):
            rows.append([run.shown(model) if position == 0 else "", *row])
    if rows and len(models) > 1:
        caption = "Held-out performance of every model at each horizon"
        yield Table("horizons_by_model", caption, ["Model", "Horizon", *_headings()], rows, _note())


def _headings() -> list[str]:
    return [heading for heading, _ in COLUMNS.values()]


def _note() -> str:
    return sentences("All figures allow for censoring.", "All other results are for the longest horizon.")


def _rows(run: Run, model: str) -> list[list[Cell]]:
    """A row for each horizon. A model that gives no risks has only its AUC."""
    cells: dict[float, dict[str, Cell]] = {}
    for line in run.rows(tables.HORIZONS, model=model):
        metric = line["metric"]
        if metric in COLUMNS:
            _, spec = COLUMNS[metric]
            number = Number(line["value"], spec, line["low"], line["high"], stacked=True)
            cells.setdefault(line["horizon"], {})[metric] = number.alone if metric in WITHOUT_INTERVAL else number
    return [
        [run.time(horizon), *(by_metric.get(metric, "") for metric in COLUMNS)] for horizon, by_metric in cells.items()
    ]
