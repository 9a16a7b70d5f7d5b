from types import SimpleNamespace

import pytest
from pytest import approx

from gastudy.study.config.study import load_config
from gastudy.study.plan import Fit, prepare
from gastudy.study.summaries import selection


@pytest.fixture
def summarise(config, patients):
    def tables(model, panels, **sections):
        study = prepare(load_config(config(patients(noise=20), **sections)))
        facts = [(Fit(model, 0, 1, fold), {"outcome": {"features": panel}}) for fold, panel in enumerate(panels, 1)]
        records = SimpleNamespace(study=study, complete_models=[model], each=lambda part: facts)
        return {
            table.name.removeprefix("tables/"): table.frame(rows) for table, rows in selection.from_records(records)
        }

    return tables


def test_frequency_counts_the_fits_that_selected_nothing(summarise):
    tables = summarise("lasso", [["a", "b"], ["b"], []], baselines=["lasso"])
    assert tables["frequency"][["feature", "frequency"]].values.tolist() == [["b", 2 / 3], ["a", 1 / 3]]
    assert tables["stability"][["mean_features", "n_features"]].values.tolist() == [[1, 22]]


def test_features_that_a_model_must_or_cannot_use_do_not_make_it_look_steady(summarise):
    select = {"method": "divergence", "always": "noise_1"}
    model = {"type": "hyperplane", "features": ["a", "b", "noise_0", "noise_1", "a"], "select": select}
    # The masks 110, 011 and 101 over the free features, for which Nogueira's value is -0.5.
    tables = summarise(
        "m", [["a", "b", "noise_1"], ["b", "noise_0", "noise_1"], ["a", "noise_0", "noise_1"]], models={"m": model}
    )
    assert tables["stability"][["phi", "mean_features", "n_features"]].values.tolist() == [approx([-0.5, 3, 4])]


def test_repeats_on_the_same_training_rows_show_no_stability_and_no_direction(run, config, patients, tmp_path):
    patients(rows=25, seed=1).to_csv(tmp_path / "other.csv", index=False)
    tables = run(config(patients(shift=0), evaluation={"test_path": "other.csv", "repeats": 3})).tables
    assert tables["stability"]["phi"].isna().tolist() == [True]
    assert set(tables["sensitivity"]["direction"]) == {0}
