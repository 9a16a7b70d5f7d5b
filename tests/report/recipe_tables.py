"""Simulated tables with the columns of the public ones that docs/recipes.md uses, so that its configs run offline."""

import numpy as np
import pandas as pd

ROWS = 300


def _followed(rng, log_hazard):
    """The days of follow-up, and whether they ended in the event."""
    event, censoring = rng.exponential(2200 / np.exp(log_hazard)), rng.uniform(300, 5000, ROWS)
    return np.ceil(np.minimum(event, censoring)), event <= censoring


def rotterdam(rng):
    nodes = rng.geometric(0.25, ROWS) - 1
    days, had_event = _followed(rng, 1.2 * np.log1p(nodes) - 1.3)
    relapsed = had_event & (rng.random(ROWS) < 0.8)
    columns = {
        "age": rng.integers(25, 90, ROWS),
        "size": rng.choice(["<=20", "20-50", ">50"], ROWS),
        "grade": rng.choice([2, 3], ROWS),
        "nodes": nodes,
        "pgr": rng.lognormal(3.5, 1.3, ROWS).round(),
        "hormon": rng.choice([0, 1], ROWS),
        "rtime": days,
        "recur": relapsed.astype(int),
        "dtime": days + relapsed * rng.integers(0, 900, ROWS),
        "death": (had_event & ~relapsed).astype(int),
    }
    return pd.DataFrame(columns)


def registry(rng):
    age = rng.integers(40, 90, ROWS)
    days, died = _followed(rng, (age - 65) / 15)
    operation = pd.Timestamp("2014-06-01") + pd.to_timedelta(rng.integers(0, 2000, ROWS), "D")
    end = pd.Series(operation + pd.to_timedelta(days, "D"))
    columns = {"Age (years)": age, "Stage": rng.choice(["I", "II", "III"], ROWS), "Operation date": operation}
    return pd.DataFrame(columns | {"Date of death": end.where(died), "Last seen": end.where(~died)})


def indo_rct(rng):
    """Two of its four centres are tiny, and one of those has no case."""
    site = np.repeat(["1_UM", "2_IU", "3_UK", "4_Case"], [90, 185, 22, 3])
    table = pd.DataFrame({name: rng.choice(["0_no", "1_yes"], ROWS) for name in ("sod", "pep", "difcan")})
    is_case = (rng.random(ROWS) < np.where(table["pep"] == "1_yes", 0.4, 0.1)) & (site != "3_UK")
    return table.assign(
        site=site,
        age=rng.integers(20, 80, ROWS),
        gender=rng.choice(["1_female", "2_male"], ROWS),
        rx=rng.choice(["0_placebo", "1_indomethacin"], ROWS),
        outcome=np.where(is_case, "1_yes", "0_no"),
    )


def pbc(rng):
    bilirubin = rng.lognormal(0.6, 1, ROWS).round(1) + 0.1
    days, had_event = _followed(rng, np.log(bilirubin) - 1.3)
    columns = {
        "time": days,
        "status": had_event * rng.choice([1, 2], ROWS, p=[0.15, 0.85]),
        "age": rng.integers(30, 75, ROWS),
        "sex": rng.choice(["f", "m"], ROWS),
        "bili": bilirubin,
        "albumin": rng.normal(3.5, 0.4, ROWS).round(2),
        "protime": rng.normal(10.7, 0.8, ROWS).round(1),
        "edema": rng.choice([0, 0.5, 1], ROWS, p=[0.8, 0.1, 0.1]),
        "copper": rng.lognormal(4.3, 0.8, ROWS).round(),
    }
    return pd.DataFrame(columns)


SIMULATED = {"rotterdam.csv": rotterdam, "registry.xlsx": registry, "indo_rct.csv": indo_rct, "pbc.csv": pbc}


def simulate(name, folder, seed=0):
    """Write the table of this name into a folder, and return its path."""
    table = SIMULATED[name](np.random.default_rng(seed))
    path = folder / f"{seed}_{name}"
    write = table.to_excel if path.suffix == ".xlsx" else table.to_csv
    write(path, index=False)
    return path
