"""The features of each tested fit, how often each was selected, and how steady those choices were."""

import numpy as np

from gastudy.evaluation.feature_statistics import nogueira_stability
from gastudy.learning.panels import forced_in
from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    study, frequency, stability = records.study, [], []
    selected = tables.SELECTED.frame(
        fit.key | {"target": target, "feature": feature}
        for fit, by_target in records.each(fit_record.FACTS)
        if not fit.is_final and study.config.recipes[fit.model].selects
        for target, facts in by_target.items()
        for feature in facts["features"]
    )
    whole, n_fits = selected[selected["model"].isin(records.whole)], len(study.split_numbers)
    for (model, target), chosen in whole.groupby(["model", "target"], sort=False)["feature"]:
        recipe, key = study.config.recipes[model], {"model": model, "target": target}
        shares = chosen.value_counts().reindex(list(recipe.features or study.cohort.features), fill_value=0) / n_fits
        for feature, share in shares[shares > 0].sort_values(ascending=False, kind="stable").items():
            frequency.append(key | {"feature": feature, "frequency": share})
        # Fits agree trivially on a forced feature, and on anything when they all train on the same rows.
        limits = {"always": None} | (recipe.selector or recipe.classifier).settings
        free = shares[~forced_in(limits, shares.index.tolist())]
        phi = nogueira_stability(free.to_numpy(), n_fits) if len(free) and study.external is None else np.nan
        stability.append(key | {"phi": phi, "mean_features": len(chosen) / n_fits, "n_features": len(shares)})
    yield tables.SELECTED, selected
    yield tables.FREQUENCY, frequency
    yield tables.STABILITY, stability
