"""A logistic model: its odds ratios, with intervals only where they are valid, and its whole equation."""

import math
from collections.abc import Iterator
from itertools import groupby

from gastudy.model.rule import plain, term_name
from gastudy.outcome.target import Target
from gastudy.report.document import Block, Cell, Number, Paragraph, Table, see
from gastudy.report.run import Row, Run
from gastudy.report.wording import PValue, listed, measured, rest_in, sentences
from gastudy.study.runfolder import tables

TERMS_SHOWN = 40
INTERVALS = {
    "wald": "The intervals are Wald's.",
    "clustered": "The intervals are Wald's, from a sandwich variance clustered by patient.",
    "weighted": "Censored patients count through weights. The intervals are from a sandwich variance by patient that "
    "takes those weights as known, and they assume that censoring is unrelated to the risk.",
    "penalised": "No intervals are given: a penalty has drawn the odds ratios toward 1.",
    "selected": "No intervals are given: the predictors were chosen on the same patients, which inflates the ratios.",
    "filled": "No intervals are given: over 5% of the rows had a missing value filled in, which draws an odds ratio "
    "toward 1. A study of the complete rows has them.",
    "undetermined": "No intervals are given: the data give no single finite estimate for {}, as when a predictor "
    "separates the classes or repeats others. A weak penalty was added to all terms, and it sets these odds ratios.",
}


def results(run: Run) -> Iterator[Block]:
    """Each model's odds ratios, after a paragraph that holds its equation."""
    for model, target in _equations(run):
        terms, name = run.rows(tables.EQUATION, model=model, target=target.name), run.slug(run.title(model, target))
        yield Paragraph(_equation(run, model, target, terms, see(table=f"odds_ratios_{name}")))
        yield _odds_ratios(run, model, target)


def odds_ratios(run: Run) -> Iterator[Block]:
    """The tables alone."""
    return (_odds_ratios(run, model, target) for model, target in _equations(run))


def _equations(run: Run) -> list[tuple[str, Target]]:
    return [(m, t) for m in run.models for t in run.targets if run.row(tables.EQUATION, model=m, target=t.name)]


def _equation(run: Run, model: str, target: Target, terms: list[Row], pointer: str) -> str:
    start = f"Fitted on all {'development ' * bool(run.external)}rows, the logistic model {model}{pointer}"
    if len(terms) > TERMS_SHOWN:
        return f"{start} has {len(terms):,} terms; {tables.EQUATION.file} in the run folder lists them."
    sums = {
        name: " ".join(_term(run, term) for term in own).removeprefix("+ ")
        for name, own in groupby(terms, lambda term: term["class"])
    }
    if len(sums) == 1:
        ((name, total),) = sums.items()
        formula = f"gives the risk of {run.outcome(target, name)} as 1 / (1 + exp(−L)), where L = {total}."
    else:
        each = "; ".join(f"for {name}, L = {total}" for name, total in sums.items())
        formula = f"gives each class exp(L) over the sum of them all. For {terms[0]['against']}, L = 0; {each}."
    return sentences(
        f"{start} {formula}",
        any(term["level"] for term in terms) and "A term with an equals sign is 1 if true and 0 if not.",
        _if_missing(run, [term for term in terms if term["feature"] and term["class"] == terms[0]["class"]]),
    )


def _term(run: Run, term: Row) -> str:
    size = f"{'−' if term['coefficient'] < 0 else '+'} {plain(abs(term['coefficient']), int(term['digits']))}"
    if not term["feature"]:
        return size.replace("− ", "−")
    name = term_name(run.label(term["feature"], unit=not term["level"]), term["level"] or None)
    return f"{size} × " + (name if math.isnan(term["floor"]) else f"log2(max({name}, {plain(term['floor'])}))")


def _if_missing(run: Run, terms: list[Row]) -> str:
    taken = {term["feature"]: term["reference"] for term in terms}
    taken |= {term["feature"]: term["level"] for term in terms if term["level"] and term["if_missing"]}
    taken |= {term["feature"]: plain(term["if_missing"]) for term in terms if not term["level"]}
    each = [f"{run.label(feature)} {value}" for feature, value in taken.items()]
    return f"A missing value is taken as: {'; '.join(each)}." * bool(each)


def _odds_ratios(run: Run, model: str, target: Target) -> Table:
    terms = [term for term in run.rows(tables.EQUATION, model=model, target=target.name) if term["feature"]]
    first = run.row(tables.EQUATION, model=model, target=target.name)
    several, has_intervals = len(target.classes) > 2, not math.isnan(first["standard_error"])
    rows: list[list[Cell]] = []
    for term in terms[:TERMS_SHOWN]:
        spec = ".2f" if 0.1 <= term["odds_ratio"] < 100 else measured(term["odds_ratio"]).spec
        ratio = Number(term["odds_ratio"], spec, term["low"], term["high"])
        named = [term["class"]] * several + [run.label(term["feature"], unit=not term["level"]), _step(term)]
        rows.append([*named, ratio, *[PValue(term["p"])] * has_intervals])
    undetermined = listed(run.labels(dict.fromkeys(term["feature"] for term in terms if term["undetermined"])))
    outcome = f"each class against {first['against']}" if several else run.outcome(target, first["class"])
    return Table(
        f"odds_ratios_{run.slug(run.title(model, target))}",
        f"Odds ratios for {outcome} in {model}, each with the other predictors held fixed",
        ["Class"] * several
        + ["Predictor", "For", *(["Odds ratio (95% CI)", "p"] if has_intervals else ["Odds ratio"])],
        rows,
        sentences(
            INTERVALS[first["intervals"]].format(undetermined or "the intercept"),
            rest_in(tables.EQUATION, len(rows), len(terms), "terms"),
        ),
        keys=1 + several,
    )


def _step(term: Row) -> str:
    if term["level"]:
        return f"{term['level']} against {term['reference']}"
    return f"{plain(term['step'], 12)} more" if math.isnan(term["floor"]) else "a doubling"
