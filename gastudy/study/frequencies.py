"""How often each feature was selected over the tested fits, and how steady those choices were."""

import numpy as np
import pandas as pd

from gastudy.evidence.stability import nogueira_stability
from gastudy.learning.panels import forced_in
from gastudy.study.plan import Study

COLUMNS = {"frequency": "model target feature frequency", "stability": "model target phi mean_features n_features"}


def frequency_tables(study: Study, selected: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Summarise the lines of selected.csv, for models that have all their fits."""
    evaluation = study.config.evaluation
    n_fits = evaluation.repeats * evaluation.splits_per_repeat
    rows: dict[str, list[tuple]] = {name: [] for name in COLUMNS}
    for (model, target), chosen in selected.groupby(["model", "target"], sort=False)["feature"]:
        recipe = study.config.recipes[model]
        shares = chosen.value_counts().reindex(list(recipe.features or study.cohort.features), fill_value=0) / n_fits
        for feature, share in shares[shares > 0].sort_values(ascending=False, kind="stable").items():
            rows["frequency"].append((model, target, feature, share))
        # Fits agree trivially on a forced feature, and on anything when they all train on the same rows.
        free = shares[~forced_in(recipe.selector.settings, shares.index.tolist())] if recipe.selector else shares
        phi = nogueira_stability(free.to_numpy(), n_fits) if len(free) and study.external is None else np.nan
        rows["stability"].append((model, target, phi, len(chosen) / n_fits, len(shares)))
    return {name: pd.DataFrame(rows[name], columns=columns.split()) for name, columns in COLUMNS.items()}
