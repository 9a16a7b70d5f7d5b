"""The one table of a sensitivity analysis: the patients, the performance and each ratio, run beside run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from gastudy.outcome.target import Target
from gastudy.report.document import ABSENT, Cell, Table
from gastudy.report.run import Run
from gastudy.report.sections import equations, flow
from gastudy.report.sections.opening import outcome_in_words
from gastudy.report.wording import METRICS
from gastudy.study.runfolder import tables

SHOWN = ("auc", "calibration_slope", "calibration_intercept", "observed_expected", "sensitivity", "specificity")
NOTE = (
    "Performance is on held-out patients, and ratios are from the fit on all development rows, with 95% intervals. "
    "Runs that share patients are not independent, so their intervals are no test of a difference."
)


def sensitivity_analysis(runs: Mapping[str, Run]) -> Iterator[Table]:
    """Yield one table, even if the runs define the outcome differently. Multi-label runs get a table for each label."""
    targets_by_label: defaultdict[str, dict[str, Target]] = defaultdict(dict)
    for name, run in runs.items():
        for _, target in run.subjects:
            targets_by_label[run.about(target)][name] = target

    for about, targets in targets_by_label.items():
        first_name = next(iter(targets))
        leading = runs[first_name].subject(targets[first_name])
        # A ratio is for the same rise in every run: the rise of the first run that has the feature.
        steps: dict[str, float] = {}
        for name, target in targets.items():
            steps = equations.ratio_steps(runs[name], target) | steps
        columns = []
        for name, target in targets.items():
            run = runs[name]
            # The first run's model is followed through the others, whichever came out best there.
            model = leading if leading in run.models else run.subject(target)
            columns.append(_cells(run, str(model), target) | equations.ratios_by_name(run, target, steps))
        measures = dict.fromkeys(measure for column in columns for measure in column)
        rows = [[measure, *(column.get(measure, ABSENT) for column in columns)] for measure in measures]
        yield Table("sensitivity_analysis", f"Sensitivity analysis{about}", ["Measure", *targets], rows, NOTE)


def _cells(run: Run, model: str, target: Target) -> dict[str, Cell]:
    """A run's column, without the ratios. Patients and events are counted in the table on which it was tested."""
    tested = flow.cohorts(run)[-1]  # A validation cohort comes after the development cohort.
    cells: dict[str, Cell] = {"Outcome": outcome_in_words(run, target).name, "Model": model}
    cells["Patients"] = tested.description.get("n_patients") or tested.description["rows_used"]
    counted_in = "test_patients" if tested.is_external else "patients"
    for event in run.events_of(target):
        measure = "Patients with the event" if event.is_positive else f"Patients with {run.event_name(event)}"
        cells[measure] = int(run.row(tables.CLASS_COUNTS, target=target.name, class_=event.label)[counted_in])
    for metric in SHOWN:
        name = METRICS[metric].label
        overall = run.metric(model, target, metric)
        if overall.is_known:
            cells[name] = overall
        else:
            by_class = {class_: run.metric(model, target, metric, class_) for class_ in target.classes}
            cells |= {f"{name}, {class_}": value for class_, value in by_class.items() if value.is_known}
    return cells
