"""Opens format 1 folders as today's. Their words and tables are frozen here, as release 0.1.0 meant them."""

import json
import re

import pandas as pd

from gastudy.evaluation.schemes.registry import SCHEMES
from gastudy.model.rule import Rule
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable, Row

BASELINES = {
    "majority": "always naming the commonest training class",
    "logistic": "ridge logistic regression on all standardised predictors, its penalty chosen on inner folds",
    "lasso": "lasso logistic regression, its penalty chosen on inner folds",
    "forest": "a random forest",
}
TRAINERS = {
    "auto": "trained by Levenberg–Marquardt (or resilient backpropagation where rows and weights were both many)",
    "lm": "trained by Levenberg–Marquardt",
    "bayes": "trained by Levenberg–Marquardt with Bayesian regularisation",
    "gd": "trained by gradient descent with momentum",
    "rprop": "trained by resilient backpropagation",
    "none": "not trained further",
}
_ALWAYS = "metrics fits predictions confusion selected curves tables/fit_details"
_ONCE_SCORED = (
    "cohort class_counts subgroups signal comparisons best permutations roc calibration decision risk frequency "
    "stability sensitivity planes plane_terms regions rule_agreement region_map"
)
_OF_SELECTOR = {"divergence": "divergence", "sensitivity": "reduction", "genetic": "front"}
_TERM = re.compile(r"(?:^| ([+-] [\d.]+) × )\[(.*?)\](?= [+-] [\d.]+ × \[| [≥≤] \S+$)")


def upgraded_manifest(manifest: Row, config: Row) -> Row:
    """Add what format 1 left to the report: the Methods' words, and which tables there are, of unknown length."""
    for entry in manifest["models"]:
        model = config["models"].get(entry["name"])
        entry["method"] = _classifier(model) if model else BASELINES[entry["name"]]
        entry["selection"] = entry["select"] and _selector(model["select"])
    names = []
    if scored := [entry for entry in manifest["models"] if entry["features"]]:
        names = [*_ONCE_SCORED.split(), *(_OF_SELECTOR[entry["select"]] for entry in scored if entry["select"])]
        names += ["external_cohort"] * bool(manifest["external"])
    written = dict.fromkeys([*_ALWAYS.split() * bool(scored), *(f"tables/{name}" for name in names)])
    kind = SCHEMES[config["evaluation"]["scheme"]]
    scheme = kind(**{key: value for key, value in config["evaluation"].items() if key in kind.model_fields})
    return manifest | {"scheme": scheme.to_manifest(), "tables": written}


def upgraded_table(table: ResultTable, frame: pd.DataFrame, manifest: Row) -> pd.DataFrame:
    """Fill the columns that format 1 lacks. Its lengths were not recorded, so a cut shows only in how a table ends."""
    target = manifest["targets"][-1]
    last = {"target": target["name"]}
    if table in (tables.COHORT, tables.EXTERNAL_COHORT):
        last |= {"class": target["classes"][-1], "feature": manifest["data"]["columns"][-1]["name"]}
    elif table is tables.CLASS_COUNTS:
        last |= {"class": target["classes"][-1]}
    elif table in (tables.METRICS, tables.FITS, tables.CONFUSION, tables.FIT_DETAILS, tables.SIGNAL, tables.DECISION):
        last |= {"model": manifest["models"][-1]["name"]}
    elif table is not tables.BEST:
        last = {}
    if manifest["status"] == "complete" and any(list(frame[name][-1:]) != [value] for name, value in last.items()):
        raise ValueError("is cut short")
    return frame.assign(rule=frame["inequality"].map(_rule)) if table is tables.PLANES else frame


def _rule(inequality: str) -> str:
    terms = [(name, None, float(size.replace(" ", "") or 1)) for size, name in _TERM.findall(inequality)]
    *_, relation, bound = inequality.split()
    return json.dumps(Rule(terms, relation == "≥", float(bound)), ensure_ascii=False)


def _classifier(model: Row) -> str:
    published = model.get("preset") == "paper"
    match model["type"]:
        case "hyperplane" if published:
            return "the genetic hyperplane network of Yıldız et al. (2012), grown one evolved plane at a time"
        case "hyperplane":
            growth = "gained evolved planes only while they improved a penalised likelihood"
            return (
                "a hyperplane network with soft regions, which started from a regularised linear fit and "
                f"{growth if model['generations'] else 'was not evolved'}"
            )
        case "backprop":
            units = f"{model['hidden']} " if isinstance(model["hidden"], int) else ""
            scaling = "inputs scaled to ±1" if published else "inputs made less skewed (asinh) and standardised"
            loss = "squared error" if published else "cross-entropy"
            decay = {"auto": " with weight decay chosen on inner folds", 0: ""}.get(
                model["decay"], " with weight decay"
            )
            start = "weights evolved by a genetic algorithm" if model["init"] == "genetic" else "random weights"
            return (
                f"a neural network with one hidden layer of {units}tanh units and {scaling}, which minimised "
                f"{loss}{decay}, started from "
                f"{start} and was {TRAINERS[model['trainer']]}"
            )
        case _:
            return (
                f"the average of {model['hyperplanes']} hyperplane and {model['backprops']} backpropagation networks, "
                "each fitted on a bootstrap sample of the patients"
            )


def _selector(select: Row) -> str:
    match select["method"]:
        case "divergence":
            method = "a forward search on the divergence between classes"
        case "genetic":
            method = "a genetic search over subsets, scored within the training rows"
        case _:
            way = "adding the most" if select["direction"] == "top_down" else "cutting the least"
            stop = "a tolerance on the training error" if select["stop"] == "tolerance" else "inner validation"
            method = f"stepwise {way} influential in a sensitivity analysis, stopped by {stop}"
    limits = [
        select.get("max_features") and f"at most {select['max_features']}",
        select.get("budget") and f"costing at most {select['budget']:g}",
        select.get("always") and f"always including {', '.join(map(str, select['always']))}",
    ]
    limit = f" ({'; '.join(filter(None, limits))})" if any(limits) else ""
    return f"predictors{limit} chosen by {method}"
