import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from gastudy.errors import InputError
from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare
from tests.frames import rows_with

CENTRE, LEFT_OUT = {"centre": "site", "positive": "ill"}, {"scheme": "centres", "folds": None}
NETWORK = {"type": "backprop", "population": 8, "generations": 3}


@pytest.fixture
def table(patients):
    """Four centres, of which the last is tiny. The first two are mostly ill, and `machine` tells only the centre."""
    table = patients(400, noise=0)
    rng = np.random.default_rng(0)
    site = np.where(rng.random(400) < np.where(table["outcome"] == "ill", 0.8, 0.2), 0, 2) + rng.integers(2, size=400)
    site = np.where(np.arange(400) < 6, 4, site)
    return table.assign(site=np.array(list("ABCDE"))[site], machine=1.5 * site)


def test_a_column_that_tells_only_the_centre_scores_a_half(run, config, table):
    models = {"machine": NETWORK | {"features": ["machine"]}, "real": NETWORK | {"features": ["a", "b"]}}
    mixed, left_out = (run(config(table, data=CENTRE, evaluation=how, models=models)) for how in ({}, LEFT_OUT))
    assert mixed.tables["signal"].set_index("model").loc["machine", "auc"] > 0.7
    signal = left_out.tables["signal"].set_index("model")
    assert signal.loc["machine", ["auc", "low", "high"]].tolist() == [0.5] * 3
    assert signal["beats_chance"].tolist() == [False, True, False]
    assert rows_with(mixed.tables["centres"], model="real", centre="", metric="auc")["value"].item() > 0.85

    lines = rows_with(left_out.predictions, model="real").merge(table.assign(row=table.index + 1), on="row")
    assert lines.groupby("fold")["site"].agg(set).tolist() == [{site} for site in "ABCDE"]
    centres = rows_with(left_out.tables["centres"], model="real").set_index(["centre", "metric"])
    for site, here in list(lines.groupby("site"))[:4]:
        is_ill = here["actual"] == "ill"
        # The total would give away the tiny centre's cases, unless the next smallest's were withheld too.
        events = np.nan if site == lines["site"].value_counts().index[-2] else is_ill.sum()
        np.testing.assert_equal(centres.loc[(site, "auc"), ["n_patients", "n_events"]].tolist(), [len(here), events])
        assert centres.loc[(site, "auc"), "value"] == approx(roc_auc_score(is_ill, here["p_ill"]))
        assert centres.loc[(site, "observed_expected"), "value"] == approx(is_ill.sum() / here["p_ill"].sum())
    assert centres.loc["E", "value"].isna().all() and (centres.loc["E", "n_patients"] == 6).all()
    assert not centres["n_events"].isin([1, 2]).any() and centres.loc["E", "n_events"].isna().all()
    pooled = centres.loc[""]
    assert pooled.loc["observed_expected_prediction", "high"] > pooled.loc["observed_expected", "high"]


def test_no_patient_trains_and_tests_and_shuffles_stay_within_a_centre(config, table):
    table = table.assign(patient=[f"P{min(row, 390)}" for row in table.index])
    study = prepare(load_config(config(table, data=CENTRE | {"group": "patient"}, evaluation=LEFT_OUT)))
    for train, test, _ in study.splits(1):
        assert not set(study.cohort.groups[train]) & set(study.cohort.groups[test])
    real, shuffled = (table.assign(y=one.cohort.y[:, 0])[:390] for one in (study, study.permuted(1)))
    assert (real["y"] != shuffled["y"]).any()
    assert shuffled.groupby("site")["y"].mean().tolist() == approx(real.groupby("site")["y"].mean().tolist(), abs=0.03)


@pytest.mark.parametrize(
    ("site", "data", "message"),
    [
        (lambda rows: rows["site"], {}, "Add data.centre"),
        (lambda rows: rows["a"] > 0, CENTRE, "at least 3, and data.centre has 2"),
        (lambda rows: (rows["outcome"] == "ill") * 2 + (rows["a"] > 0), CENTRE, "no centre has two classes"),
        (
            lambda rows: (rows["outcome"] == "well") * (rows[["a", "b"]] > 0).sum(axis=1),
            CENTRE,
            "with centre '0' left out, class 'ill'",
        ),
    ],
)
def test_what_cannot_be_left_out_is_refused(config, table, site, data, message):
    with pytest.raises(InputError, match=message):
        prepare(load_config(config(table.assign(site=site), data=data, evaluation=LEFT_OUT)))
