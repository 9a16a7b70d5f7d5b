"""What the best model looks at, in sentences and class means. These are associations, never causes."""

import math
from collections.abc import Iterator

import pandas as pd

from gastudy.outcome.target import Target
from gastudy.report.document import Block, Bullets, Cell, Number, Paragraph, Table, see
from gastudy.report.run import Row, Run
from gastudy.report.sections.sensitivity import effects
from gastudy.report.wording import counted, listed, measured, sentences
from gastudy.study.runfolder import tables

KEY_INPUTS = 8
# An input weaker than this share of the strongest is not worth a sentence.
NOTABLE = 0.25


def final_model(run: Run) -> Iterator[Block]:
    """What the saved model uses, and where it is."""
    panels: dict[tuple[str, ...], list[Target]] = {}
    for model, target in run.subjects:
        panels.setdefault((model, *run.final_features(model, target)), []).append(target)
    for (model, *kept), targets in panels.items():
        if kept and run.entries[model]["type"] != "column":
            about = f", for {listed(run.labels(target.name for target in targets))}," * run.is_multi_label
            used = f"all {len(kept):,} measurements"
            if set(kept) != set(run.features):
                fixed = ", which had been fixed in advance" * run.is_fixed(model)
                used = f"{counted(len(kept), 'measurement')}{fixed}: {listed(run.labels(kept), 25)}"
            pointer = see(figure=f"sensitivity_{run.slug(model)}")
            influence = len(effects(run, model)) and f"The supplement shows how each moves the prediction{pointer}."
            rows = "development rows" if run.external else "rows"
            yield Paragraph(sentences(f"Fitted on all {rows}, {model}{about} used {used}.", influence))


def associations(run: Run) -> Iterator[Block]:
    """One sentence a key input. A model that was not shown to beat guessing gets none."""
    drawn = False
    for target in run.targets:
        if not (model := run.subject(target)):
            continue
        if not run.beats_guessing(model, target):
            yield Paragraph(
                f"{model} was not shown to beat guessing, so what it looks at may be noise.",
                lead=f"No conclusions are drawn{run.about(target)}.",
            )
        elif inputs := _key_inputs(run, model, target):
            drawn = True
            yield Paragraph("The strongest inputs come first.", lead=f"What {model} looks at{run.about(target)}.")
            steady = [_association(run, target, effect) for rows in inputs if (effect := _steady(rows))]
            fits = counted(len(run.frame(tables.FITS, model=model, target=target.name)), "tested fit")
            unsteady = listed([rows[0]["input"] for rows in inputs if not _steady(rows)])
            yield Bullets([*steady, *[f"Across {fits}, no direction was confirmed for {unsteady}."] * bool(unsteady)])
    if drawn:
        yield Paragraph(
            "These are associations within the model, with its other inputs held fixed; they do not show causes. "
            "A direction is given only where it holds across the fits. The figures in brackets are unadjusted.",
            "note",
        )


def _key_inputs(run: Run, model: str, target: Target) -> list[list[Row]]:
    """Return each key input's sensitivities, one row a class, strongest class first."""
    table = effects(run, model)
    table = table[table["target"] == target.name].sort_values("strength", ascending=False, kind="stable")
    notable = table.loc[table["strength"] > NOTABLE * table["strength"].max(), "input"].unique()[:KEY_INPUTS]
    return [table[table["input"] == name].to_dict("records") for name in notable]


def _steady(rows: list[Row]) -> list[Row]:
    """Return the classes that an input moves notably, and the same way in nearly every fit."""
    return [row for row in rows if row["direction"] and row["strength"] >= NOTABLE * rows[0]["strength"]]


def _association(run: Run, target: Target, steady: list[Row]) -> str:
    first = steady[0]
    steady = [first] if len(target.classes) == 2 else steady  # The other class would only mirror it.
    contrast = "" if first["reference"].casefold() == "no" else f", compared with {first['reference']},"
    subject = f"{first['input']}{contrast}" if first["level"] else f"Higher {first['input']}"
    changes = [
        f"a {word} probability of {listed(names)}"
        for word, direction in (("higher", 1), ("lower", -1))[:: first["direction"]]
        if (names := [run.outcome(target, row["class"]) for row in steady if row["direction"] == direction])
    ]
    return f"{subject} goes with {' and '.join(changes)}{_evidence(run, target, first)}."


def _evidence(run: Run, target: Target, effect: Row) -> str:
    """Give the plain figures behind an association: a class's mean, or its share among rows with a level."""
    described = _described(run, target, effect)
    within, overall, outcome = described.loc[effect["class"]], described.loc[""], effect["class"]
    typical = "share" if effect["level"] else "mean"
    spread = math.sqrt(overall["share"] * (1 - overall["share"])) if effect["level"] else overall["sd"]
    if not (spread > 0 and pd.notna(within[typical])):
        return ""
    if effect["level"] and run.horizon:
        # A class's share of the rows with a level would count the censored as free of the event.
        figures = f"{within['share']:.0%} of “{outcome}” have it, {overall['share']:.0%} overall"
    elif effect["level"]:
        share, usual = within["count"] / overall["count"], within["n"] / overall["n"]
        figures = f"{share:.0%} of such rows are “{outcome}”, {usual:.0%} overall"
    else:
        figures = f"mean {measured(within['mean'])} in “{outcome}”, {measured(overall['mean'])} overall"
    # The fits share rows and can agree on noise, so say when the class does not stand two standard errors apart.
    standard_error = spread * math.sqrt(1 / within["n"] - 1 / overall["n"])
    if effect["direction"] * (within[typical] - overall[typical]) > 2 * standard_error:
        return f" ({figures})"
    return f", though the plain figures do not bear this out ({figures})"


def _described(run: Run, target: Target, effect: Row) -> pd.DataFrame:
    """Return an input's rows of the cohort table by class; a missing value's level has none, and is all NaN."""
    rows = run.frame(tables.COHORT, feature=effect["feature"], level=effect["level"], target=target.name)
    return rows.set_index("class").reindex(["", *target.classes])


def unmeasured(run: Run) -> Iterator[Block]:
    """What each model does without."""
    lines = []
    for model in run.models:
        used = dict.fromkeys(name for target in run.targets for name in run.final_features(model, target))
        spared = [name for name in run.offered(model) if name not in used]
        has_signal = any(run.beats_guessing(model, target) for target in run.targets)
        if used and spared and has_signal and not run.is_fixed(model):
            where = {"model": model, "target": run.all_labels}
            priced = run.row(tables.SCORE_RISKS, **where) or run.row(tables.FRONT, **where, chosen=True)
            cost = priced.get("cost", math.nan)
            price = "" if math.isnan(cost) else f", at a cost of {cost:.10g}"
            others = listed(run.labels(spared)) if len(spared) <= 6 else f"the other {len(spared):,}"
            lines.append(
                sentences(
                    f"{model} needs {counted(len(used), 'measurement')}{price}: {listed(run.labels(used), 25)}.",
                    f"It does without {others}.",
                )
            )
    if lines:
        yield Paragraph(
            "A measurement that a model does without may still be related to the outcome, if another stands in for it.",
            lead="What can be left unmeasured.",
        )
        yield Bullets(lines)


def class_means(run: Run) -> Iterator[Block]:
    """The key inputs by class, with each class's ratio to the whole sample."""
    for target in run.targets:
        model = run.subject(target)
        rows = []
        for effect, *_ in _key_inputs(run, model, target) if model else []:
            described = _described(run, target, effect)
            cells: list[Cell] = [effect["input"]]
            for name, row in described.iterrows():
                cells.append(Number(row["share"], ".0%") if effect["level"] else measured(row["mean"]))
                cells += [Number(row["ratio"])] if name else []
            rows.append(cells)
        yield Table(
            "class_means",
            f"The key inputs of {model} by class{run.about(target)}",
            ["Input", "All", *(header for name in target.classes for header in (name, f"{name} / all"))],
            rows,
            "Means, or the share of the class that has the level, and their ratios to all rows. These describe the "
            "data; since the model chose the inputs on the same rows, they are no test.",
        )
