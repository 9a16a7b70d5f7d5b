"""What a fitted model looks at and in which direction, by the user's column and class names."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gastudy.model.encoder import Encoder
from gastudy.model.predictors import PlaneNetwork, Predictor
from gastudy.model.sensitivity import Sensitivities, sensitivities
from gastudy.outcome import Target
from gastudy.study.rules import RULE_COLUMNS, rule_tables

Row = dict[str, Any]
SENSITIVITY_COLUMNS = (
    "model target class feature level reference min_abs max_abs mean mean_abs overall per_sd "
    "fits_used fits_agreeing direction"
)
# A direction is claimed only if enough fits use the feature, and nearly all of those agree with the all-rows fit.
FEWEST_FITS = 3
SHARE_USING = 0.5
SHARE_AGREEING = 0.9
# Mean over mean absolute change: at 0.5, a quarter of the change goes the other way, as for a U-shaped effect.
ONE_WAY = 0.5


def explain_fit(
    predictor: Predictor,
    X_train: np.ndarray,
    encoder: Encoder,
    targets: Sequence[Target],
    *,
    final: bool,
    decide: Callable[[np.ndarray], np.ndarray],
) -> dict[str, list[Row]]:
    """Return the rows that one fit adds to each table of explanations.

    Parameters
    ----------
    predictor : Predictor
    X_train : ndarray
        The rows that it was fitted on, in the columns of `encoder`.
    encoder : Encoder
        Of the selected features only.
    targets : sequence of Target
        Those that the predictor serves: several for a multi-label network.
    final : bool
        Whether this is the all-rows fit. The others only vote on directions.
    decide : callable
        The model's class codes from its probabilities.
    """
    measured = sensitivities(predictor, X_train, encoder.blocks)
    tables = {"sensitivity": list(_sensitivity_rows(measured, encoder, targets, all_measures=final))}
    if final and isinstance(predictor, PlaneNetwork):
        rules = rule_tables(predictor, X_train, encoder, targets[0], measured.per_sd, decide)
        tables |= {name: [{"target": targets[0].name, **row} for row in rows] for name, rows in rules.items()}
    return tables


def _sensitivity_rows(
    measured: Sensitivities, encoder: Encoder, targets: Sequence[Target], *, all_measures: bool
) -> Iterator[Row]:
    """Name the measures by target, class, feature and level."""
    references = encoder.references
    for target, code, output, sign in _outputs(targets):
        measures = {"mean": sign * measured.mean[:, output]}
        if all_measures:
            measures |= {name: getattr(measured, name)[:, output] for name in ("min_abs", "max_abs", "mean_abs")}
            measures |= {"overall": measured.overall, "per_sd": measured.per_sd}
        for (feature, level), values in zip(encoder.columns, np.transpose([*measures.values()]).tolist(), strict=True):
            yield {
                "target": target.name,
                "class": target.classes[code],
                "feature": feature,
                "level": level or "",
                "reference": references.get(feature, ""),
                **dict(zip(measures, values, strict=True)),
            }


def _outputs(targets: Sequence[Target]) -> Iterator[tuple[Target, int, int, int]]:
    """Yield each target and shown class with the predictor's output for it, and -1 if that is the other class's."""
    if len(targets) > 1:
        for output, target in enumerate(targets):
            yield from ((target, code, output, 1 if code else -1) for code in target.shown_codes)
    else:
        yield from ((targets[0], code, code, 1) for code in targets[0].shown_codes)


def summarise_explanations(explanations: dict[str, pd.DataFrame], models: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Return these models' all-rows explanations, each sensitivity with the direction that holds across the fits."""
    tables = {}
    for name, columns in {"sensitivity": SENSITIVITY_COLUMNS, **RULE_COLUMNS}.items():
        table = explanations.get(name, pd.DataFrame())
        if not table.empty:
            table = table[table["model"].isin(models)]
        if name == "sensitivity" and not table.empty:
            table = _with_directions(table[table["repeat"] == 0], table[table["repeat"] > 0])
        tables[name] = table.reindex(columns=columns.split()).reset_index(drop=True)
    return tables


def _with_directions(final: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
    keys = ["model", "target", "class", "feature", "level", "reference"]
    # A fit that lacked a rare reference level measured another contrast, and so has no vote.
    votes = fits[[*keys, "mean"]].assign(up=fits["mean"] > 0, down=fits["mean"] < 0).groupby(keys, observed=True)
    table = final.join(votes[["up", "down"]].sum(), on=keys)
    up, down = table["up"].fillna(0).astype(int), table["down"].fillna(0).astype(int)
    used, agreeing = up + down, up * (table["mean"] > 0) + down * (table["mean"] < 0)
    n_fits = fits[["model", "repeat", "fold"]].drop_duplicates()["model"].value_counts()
    holds = (
        (used >= np.maximum(FEWEST_FITS, SHARE_USING * n_fits.reindex(table["model"], fill_value=0).to_numpy()))
        & (agreeing >= SHARE_AGREEING * used)
        & (table["mean"].abs() >= ONE_WAY * table["mean_abs"])
    )
    return table.assign(fits_used=used, fits_agreeing=agreeing, direction=(np.sign(table["mean"]) * holds).astype(int))
