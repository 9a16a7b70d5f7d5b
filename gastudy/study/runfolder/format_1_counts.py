"""Format 1 stored every count as it was. Withhold what a run withholds today, taking each row for a patient."""

import math
from collections import defaultdict

import pandas as pd

from gastudy.data.small_groups import POOLED, concealed
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable, Row

# A feature's rows by level and then by class, where the class "" is all rows; a number's own level is "".
Levels = dict[str, dict[str, Row]]
_WITHHELD = dict.fromkeys(("mean", "sd", "median", "q1", "q3", "count", "share", "ratio"), math.nan)


def without_small_groups(table: ResultTable, frame: pd.DataFrame) -> pd.DataFrame:
    """A format 1 table with no cell that describes one or two patients."""
    if table is tables.REGIONS:
        return _regions(frame)
    if table not in (tables.COHORT, tables.EXTERNAL_COHORT):
        return frame
    features: defaultdict[tuple[str, str], Levels] = defaultdict(dict)
    for row in frame.to_dict("records"):
        features[row["target"], row["feature"]].setdefault(row["level"], {})[row["class"]] = row
    rows = [row for levels in features.values() for rows in _feature(levels).values() for row in rows.values()]
    return pd.DataFrame(rows, columns=frame.columns)


def _regions(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.astype({"count": float})
    for _, network in frame.groupby(["model", "target"]):
        regions = [region["count"] for _, region in network.groupby("region")]
        for number in _concealed([counts.tolist() for counts in regions]):
            frame.loc[regions[number].index, "count"] = math.nan
    return frame


def _feature(levels: Levels) -> Levels:
    if (number := levels.get("")) is None:
        return _levels(levels)
    counted = _levels(_as_levels(number))
    hidden = [list(number)[1 + place] for place in _concealed([[row["n"]] for row in number.values()][1:])]
    # The mean of a 0 or 1 would give away the counts that are withheld.
    if POOLED in counted or any(math.isnan(row["count"]) for rows in counted.values() for row in rows.values()):
        hidden = list(number)
    return {"": {name: row | _WITHHELD if name in hidden else row for name, row in number.items()}} | counted


def _as_levels(number: dict[str, Row]) -> Levels:
    """The counts of a number that is 0 or 1, as its mean and spread show it to be; else nothing."""
    mean, n, sd = (number[""][key] for key in ("mean", "n", "sd"))
    if not (0 < mean < 1 and math.isclose(sd**2 * (n - 1) / n, mean * (1 - mean), rel_tol=1e-7)):
        return {}
    return {
        level: {
            name: row | _WITHHELD | {"level": level, "share": share, "count": round(share * row["n"], 0)}
            for name, row in number.items()
            for share in [abs(flip - row["mean"])]
        }
        for level, flip in (("0", 1), ("1", 0))
    }


def _levels(levels: Levels) -> Levels:
    def hidden(by_class: bool) -> list[str]:
        counts = [[row["count"] for name, row in rows.items() if bool(name) == by_class] for rows in levels.values()]
        return [list(levels)[number] for number in sorted(_concealed(counts))]

    if rare := [levels.pop(level) for level in hidden(False)]:
        sums = {name: {key: sum(rows[name][key] for rows in rare) for key in ("count", "share")} for name in rare[0]}
        levels[POOLED] = {name: rare[0][name] | _WITHHELD | {"level": POOLED} | sums[name] for name in sums}
    for level in hidden(True):
        levels[level] = {name: row | _WITHHELD if name else row for name, row in levels[level].items()}
    return levels


def _concealed(counts: list[list[float]]) -> set[int]:
    sizes = [[0 if math.isnan(count) else int(count) for count in cells] for cells in counts]
    return concealed([[{(row, n) for n in range(size)} for size in cells] for row, cells in enumerate(sizes)])
