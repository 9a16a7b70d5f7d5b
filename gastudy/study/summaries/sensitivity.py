"""Each model's sensitivities on all rows, with the directions that hold across its tested fits."""

import numpy as np
import pandas as pd

from gastudy.study import fit_record
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.summaries import Filled

# A direction is claimed only if enough fits use the feature, and nearly all of those agree with the all-rows fit.
FEWEST_FITS = 3
SHARE_USING = 0.5
SHARE_AGREEING = 0.9
# Mean over mean absolute change: at 0.5, a quarter of the change goes the other way, as for a U-shaped effect.
ONE_WAY = 0.5


def from_records(records: Records) -> Filled:
    # With an external table, further repeats train on the very same rows, so their agreement is no evidence.
    last_repeat = 1 if records.study.external else np.inf
    frames = [
        pd.DataFrame(lines).assign(**fit.key)
        for fit, lines in records.each(fit_record.SENSITIVITY)
        if lines and fit.model in records.whole and fit.repeat <= last_repeat
    ]
    # A fit on all rows that uses no feature has no lines, whatever the tested fits used.
    has_final = any(frame["repeat"].iloc[0] == 0 for frame in frames)
    yield tables.SENSITIVITY, with_directions(pd.concat(frames, ignore_index=True)) if has_final else []


def with_directions(lines: pd.DataFrame) -> pd.DataFrame:
    """The lines of the fits on all rows, on whose directions the others vote."""
    final, fits = lines[lines["repeat"] == 0], lines[lines["repeat"] > 0]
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
