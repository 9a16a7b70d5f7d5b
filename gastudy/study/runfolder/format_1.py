"""Opens format 1 folders as today's. Their words and tables are recorded here, as release 0.1.0 meant them."""

import json
import re
from typing import Any

import pandas as pd

from gastudy.evaluation.schemes.registry import SCHEMES
from gastudy.model.rule import Rule
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.manifest import Manifest
from gastudy.study.runfolder.result_table import ResultTable

# config.yaml, or one of its sections.
ConfigSection = dict[str, Any]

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

# The tables of every run in which some model had all its fits.
_TABLES_OF_EVERY_RUN = (
    tables.METRICS,
    tables.FITS,
    tables.PREDICTIONS,
    tables.CONFUSION,
    tables.SELECTED,
    tables.CURVES,
    tables.FIT_DETAILS,
    tables.COHORT,
    tables.CLASS_COUNTS,
    tables.SUBGROUPS,
    tables.SIGNAL,
    tables.COMPARISONS,
    tables.BEST,
    tables.PERMUTATIONS,
    tables.ROC,
    tables.CALIBRATION,
    tables.DECISION,
    tables.RISK,
    tables.FREQUENCY,
    tables.STABILITY,
    tables.SENSITIVITY,
    tables.PLANES,
    tables.PLANE_TERMS,
    tables.REGIONS,
    tables.RULE_AGREEMENT,
    tables.REGION_MAP,
)
_TABLE_OF_SELECTOR = {"divergence": tables.DIVERGENCE, "sensitivity": tables.REDUCTION, "genetic": tables.FRONT}

# One term of an inequality such as "[age] - 0.5 × [dose] ≥ 3". A name may itself hold brackets.
_TERM = re.compile(
    r"""
    (?: ^ | \ (?P<coefficient> [+-]\ [\d.]+ ) \ ×\  )   # the first term has no coefficient
    \[ (?P<name> .*? ) \]
    (?= \ [+-]\ [\d.]+\ ×\ \[ | \ [≥≤]\ \S+$ )          # followed by the next term, or by the bound
    """,
    re.VERBOSE,
)


def upgraded_manifest(manifest: Manifest, config: ConfigSection) -> Manifest:
    """Add what a format 1 run.json lacks: the Methods' words, and the list of tables, whose lengths are unknown."""
    for entry in manifest["models"]:
        model = config["models"].get(entry["name"])
        entry["method"] = _classifier_in_words(model) if model else BASELINES[entry["name"]]
        entry["selection"] = _selector_in_words(model["select"]) if entry["select"] else None

    evaluation = config["evaluation"]
    scheme_class = SCHEMES[evaluation["scheme"]]
    scheme = scheme_class(**{key: value for key, value in evaluation.items() if key in scheme_class.model_fields})
    manifest["scheme"] = scheme.to_manifest()
    manifest["tables"] = {table.name: None for table in _written_tables(manifest)}
    return manifest


def _written_tables(manifest: Manifest) -> list[ResultTable]:
    scored_models = [entry for entry in manifest["models"] if entry["features"]]
    if not scored_models:
        return []
    written = list(_TABLES_OF_EVERY_RUN)
    written += [_TABLE_OF_SELECTOR[entry["select"]] for entry in scored_models if entry["select"]]
    if manifest["external"]:
        written.append(tables.EXTERNAL_COHORT)
    return written


def upgraded_table(table: ResultTable, frame: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """Fill the columns that format 1 lacks. Raises ValueError if the table is cut short."""
    if manifest["status"] == "complete":
        # Format 1 recorded no lengths, so a cut shows only in how a table ends.
        for column, expected in _expected_last_row(table, manifest).items():
            if frame.empty or frame[column].iloc[-1] != expected:
                raise ValueError("is cut short")
    if table is tables.PLANES:
        return frame.assign(rule=frame["inequality"].map(_rule_as_json))
    return frame


def _expected_last_row(table: ResultTable, manifest: Manifest) -> dict[str, str]:
    """Some cells of a whole table's last row; none where they cannot be foreseen."""
    target = manifest["targets"][-1]
    if table in (tables.COHORT, tables.EXTERNAL_COHORT):
        feature = manifest["data"]["columns"][-1]
        return {"target": target["name"], "class": target["classes"][-1], "feature": feature["name"]}
    if table is tables.CLASS_COUNTS:
        return {"target": target["name"], "class": target["classes"][-1]}
    if table in (tables.METRICS, tables.FITS, tables.CONFUSION, tables.FIT_DETAILS, tables.SIGNAL, tables.DECISION):
        return {"target": target["name"], "model": manifest["models"][-1]["name"]}
    if table is tables.BEST:
        return {"target": target["name"]}
    return {}


def _rule_as_json(inequality: str) -> str:
    """Parse an inequality, which format 1 kept only as text, into a cell of the `rule` column."""
    terms = []
    for term in _TERM.finditer(inequality):
        coefficient = float(term["coefficient"].replace(" ", "")) if term["coefficient"] else 1.0
        terms.append((term["name"], None, coefficient))
    *_, relation, bound = inequality.split()
    return json.dumps(Rule(terms, relation == "≥", float(bound)), ensure_ascii=False)


def _classifier_in_words(model: ConfigSection) -> str:
    if model["type"] == "hyperplane":
        return _hyperplane_in_words(model)
    if model["type"] == "backprop":
        return _backprop_in_words(model)
    return (
        f"the average of {model['hyperplanes']} hyperplane and {model['backprops']} backpropagation networks, "
        "each fitted on a bootstrap sample of the patients"
    )


def _hyperplane_in_words(model: ConfigSection) -> str:
    if model.get("preset") == "paper":
        return "the genetic hyperplane network of Yıldız et al. (2012), grown one evolved plane at a time"
    if model["generations"]:
        growth = "gained evolved planes only while they improved a penalised likelihood"
    else:
        growth = "was not evolved"
    return f"a hyperplane network with soft regions, which started from a regularised linear fit and {growth}"


def _backprop_in_words(model: ConfigSection) -> str:
    is_published = model.get("preset") == "paper"
    units = f"{model['hidden']} tanh units" if isinstance(model["hidden"], int) else "tanh units"
    scaling = "inputs scaled to ±1" if is_published else "inputs made less skewed (asinh) and standardised"
    loss = "squared error" if is_published else "cross-entropy"
    if model["decay"] == "auto":
        objective = f"{loss} with weight decay chosen on inner folds"
    elif model["decay"] == 0:
        objective = loss
    else:
        objective = f"{loss} with weight decay"
    start = "weights evolved by a genetic algorithm" if model["init"] == "genetic" else "random weights"
    return (
        f"a neural network with one hidden layer of {units} and {scaling}, which minimised {objective}, "
        f"started from {start} and was {TRAINERS[model['trainer']]}"
    )


def _selector_in_words(select: ConfigSection) -> str:
    limits = []
    if select.get("max_features"):
        limits.append(f"at most {select['max_features']}")
    if select.get("budget"):
        limits.append(f"costing at most {select['budget']:g}")
    if select.get("always"):
        limits.append(f"always including {', '.join(map(str, select['always']))}")
    predictors = f"predictors ({'; '.join(limits)})" if limits else "predictors"
    return f"{predictors} chosen by {_search_in_words(select)}"


def _search_in_words(select: ConfigSection) -> str:
    if select["method"] == "divergence":
        return "a forward search on the divergence between classes"
    if select["method"] == "genetic":
        return "a genetic search over subsets, scored within the training rows"
    direction = "adding the most" if select["direction"] == "top_down" else "cutting the least"
    stop = "a tolerance on the training error" if select["stop"] == "tolerance" else "inner validation"
    return f"stepwise {direction} influential in a sensitivity analysis, stopped by {stop}"
