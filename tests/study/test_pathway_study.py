"""A pathway in a study, its model file and its report, on simulated patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from gastudy import api, load_model
from gastudy.errors import InputError
from gastudy.model.export.about import about
from gastudy.report import contents
from gastudy.report.document import Figure
from gastudy.report.drawing import render
from gastudy.report.run import Run
from gastudy.study.runfolder.folder import RunFolder
from tests.frames import rows_with

PRICES = {"blood": 5, "ecg": 20, "weight": 30, "height": 2, "scan": 200}
MODELS = {"steps": {"type": "pathway", "generations": 2}}


def simulated(rows, seed, gaps=0.05):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(rows, 5)) + 0.5 * rng.normal(size=(rows, 1))
    table = pd.DataFrame(
        {
            "age": 60 + 8 * latent[:, 0],
            "blood": np.exp(latent[:, 1] / 2),
            "weight": 80 + 8 * latent[:, 2],
            "height": rng.normal(1.7, 0.04, rows),
            "scan": latent[:, 3],
        }
    ).round(2)
    table["ecg"] = np.array(["flat", "normal", "raised"])[np.digitize(latent[:, 4], [-0.5, 0.5])]
    is_ill = rng.random(rows) < expit(latent @ [1.2, 1.2, 0.8, 1, 0.9] - 0.5)
    return table.mask(rng.random(table.shape) < gaps).assign(outcome=np.where(is_ill, "ill", "well"))


@pytest.fixture(scope="module")
def study(tmp_path_factory, write_study):
    folder = tmp_path_factory.mktemp("pathway")
    derive = {"bmi": "weight / height ** 2"}
    data = {"positive": "ill", "costs": PRICES, "derive": derive, "features": ["age", "blood", "bmi", "ecg", "scan"]}
    evaluation = {"folds": 2, "rule_out": {"sensitivity": 0.95}, "rule_in": 0.7}
    config = write_study(folder, simulated(400, 0), data=data, evaluation=evaluation, models=MODELS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", lambda path, *_: path)
        return api.run_study(config, runs_dir=folder, jobs=1, quiet=True)


@pytest.fixture(scope="module")
def model(study):
    return load_model(study)


def with_bmi(table):
    return table.assign(bmi=table.weight / table.height**2)


def without_unordered(table, ordered, replacement):
    is_ordered = pd.DataFrame({name: [name in names for names in ordered] for name in table})
    return table.where(is_ordered, replacement)


def without_flags_on_unused(lines):
    flags = [[flag for flag in text.split("; ") if "not used" not in flag] for text in lines["flags"]]
    return lines.assign(flags=["; ".join(of_row) for of_row in flags])


@settings(derandomize=True, deadline=None, max_examples=4, phases=[Phase.generate])
@given(st.integers(1, 1000), st.sampled_from([0, 0.5, 1]))
def test_no_value_that_was_not_ordered_changes_a_line_of_predict_or_a_held_out_risk(study, seed, gaps):
    model = load_model(study)
    table = simulated(25, seed, gaps=0.15).drop(columns="outcome")
    other = simulated(25, seed + 1, gaps).drop(columns="outcome")
    other.loc[0, "scan"] = 1e6
    (part,) = model.parts
    (scored,) = part.predict(with_bmi(table))
    ordered = [part.known_by_stage[stage - 1] for stage in scored.ordered["pathway_stage"]]
    assert any(len(names) < table.shape[1] for names in ordered)
    (changed,) = part.predict(with_bmi(without_unordered(table, ordered, other)))
    np.testing.assert_array_equal(changed.probabilities, scored.probabilities)

    marked = table.astype(object).fillna("not available")
    before, after = model.predict(marked), model.predict(without_unordered(marked, ordered, other))
    pd.testing.assert_frame_equal(without_flags_on_unused(after), without_flags_on_unused(before))


@pytest.mark.parametrize("blank", [" Not available", np.nan])
def test_a_patient_goes_on_past_a_test_as_a_held_out_one_does(model, blank):
    """If it is marked, or if a later stage has a result."""
    (part,) = model.parts
    table = simulated(60, 1, gaps=0).assign(ecg=np.nan)
    assert 0 < part.stage_of["ecg"] < len(part.stages) - 1
    (scored,) = part.predict(with_bmi(table))
    last_stage = scored.ordered["pathway_stage"] - 1
    assert (last_stage > part.stage_of["ecg"]).any()

    lines = model.predict(table.assign(ecg=blank))
    assert lines.p_ill.tolist() == pytest.approx(scored.probabilities[:, part.pathway.positive].tolist())
    assert (lines.next_test == "").all() and lines.zone.notna().all() and not lines.tests_used.str.contains("ecg").any()
    assert lines["flags"].str.contains("ecg: missing").tolist() == (last_stage >= part.stage_of["ecg"]).tolist()


def test_only_the_words_not_available_move_the_order_on(model):
    (part,) = model.parts
    position = part.stage_of["ecg"]
    table = simulated(60, 1, gaps=0)[part.known_by_stage[position]]
    orders = {word: set(model.predict(table.assign(ecg=word)).next_test) for word in ("NA", "not available")}
    assert orders == {"NA": {"", "ecg"}, "not available": {"", "; ".join(part.added_by_stage[position + 1])}}


def test_each_result_past_the_stop_is_flagged(model):
    lines = model.predict(simulated(60, 1, gaps=0))
    for name in model.features:
        assert lines["flags"].str.contains(f"{name}: not used").equals(~lines.tests_used.str.contains(name))
    assert lines["flags"].str.contains("scan: not used").any()


def test_ordering_each_next_test_in_turn_ends_where_the_whole_table_does(model):
    whole = simulated(60, 1, gaps=0).drop(columns="outcome")
    ordered = [["age"] for _ in whole.index]
    for _ in whole.columns:
        lines = model.predict(without_unordered(whole, ordered, np.nan))
        awaits = lines.next_test != ""
        assert lines.predicted.isna().equals(awaits) and lines.zone.isna().equals(awaits)
        ordered = [[*names, *needed.split("; ")] for names, needed in zip(ordered, lines.next_test, strict=True)]
    pd.testing.assert_frame_equal(lines, without_flags_on_unused(model.predict(whole)))
    assert lines.tests_used.nunique() > 1 and not awaits.any()
    assert set(lines.zone[~lines.tests_used.str.contains("scan")]) == {"rule out", "rule in"}


def test_the_columns_of_later_tests_may_be_absent(study, model, cli, tmp_path):
    whole = simulated(60, 1, gaps=0).drop(columns="outcome")
    first = model.parts[0].known_by_stage[0]
    # The first stage may be the free age alone, which stops only the very young and the very old.
    whole.loc[:1, "age"] = [25, 95]
    for known in model.parts[0].known_by_stage[:-1]:
        lines = model.predict(whole[known])
        pd.testing.assert_frame_equal(lines, model.predict(without_unordered(whole, [known] * 60, np.nan)))
        has_stopped = lines.next_test == ""
        assert 0 < has_stopped.sum() < 60 and lines.p_ill.notna().all()
        assert lines.p_ill[has_stopped].tolist() == pytest.approx(model.predict(whole).p_ill[has_stopped].tolist())

    whole[first].to_csv(tmp_path / "new.csv", index=False)
    said = cli("predict", study, "new.csv")
    assert said.code == 0 and "'scan'" in said.err and "Without a risk" not in said.err
    assert "write 'not available'" in said.err
    with pytest.raises(InputError, match="'age'"):
        model.predict(whole.drop(columns="age"))


def test_an_absent_column_is_not_read_as_a_result(model):
    (part,) = model.parts
    progress = part.progress(with_bmi(simulated(60, 1, gaps=0)))
    last = part.added_by_stage[-1]
    with pytest.raises(InputError, match=last[0]):
        part.refuse_absent_results(progress, last)
    at_the_start = progress.route._replace(stage=np.zeros(60, dtype=int))
    part.refuse_absent_results(progress._replace(route=at_the_start), last)


def test_no_test_is_ordered_for_a_patient_who_gets_no_risk(model):
    table = simulated(60, 1, gaps=0)[model.parts[0].known_by_stage[0]]
    assert (model.predict(table).next_test != "").any()
    lines = replace(model, schema=replace(model.schema, where=("age < 0",))).predict(table)
    assert lines.p_ill.isna().all() and (lines.next_test == "").all()
    assert not lines["flags"].str.contains("needed next").any()


def test_the_tables_add_up(study, model):
    stages = pd.read_csv(study / "tables/pathway.csv")
    assert stages.tests[0].startswith("age")
    assert stages.cost.tolist() == [sum(PRICES.get(name, 0) for name in tests.split("; ")) for tests in stages.tests]
    going_on = stages.share_reaching - stages.share_below - stages.share_above
    assert stages.share_reaching.tolist() == pytest.approx([1, *going_on[:-1]])
    zones = model.decisions[0].zones
    assert (stages.stop_below.max(), stages.stop_above.min()) == pytest.approx((zones.rule_out_below, 0.7))

    lines = rows_with(pd.read_csv(study / "predictions.csv"), model="steps")
    metrics = pd.read_csv(study / "metrics.csv").set_index(["metric", "model"]).value.sort_index()
    assert metrics["mean_cost"].to_dict() == {"steps": pytest.approx(lines.pathway_cost.mean())}
    assert metrics["mean_measurements", "steps"].item() == pytest.approx(lines.pathway_measurements.mean())
    curve = pd.read_csv(study / "tables/pathway_curve.csv").set_index("kind")
    assert curve.mean_cost["chosen"] == pytest.approx(lines.pathway_cost.mean())
    assert (curve.mean_cost["fixed"] <= curve.budget["fixed"] + 1e-9).all()


def test_a_calculator_gives_the_stages_and_the_held_out_figures_of_the_zones(study, model):
    stages, of_zones, _ = (dict(table.rows) for table in about(model).tables)
    bounds = pd.read_csv(study / "tables/pathway.csv").stop_below
    assert [stops.split()[1] for stops in list(stages.values())[:-1]] == [f"{bound:.1%}" for bound in bounds[:-1]]

    lines = rows_with(pd.read_csv(study / "predictions.csv"), model="steps")
    is_ill, is_out, is_in = lines.actual == "ill", lines.zone == "rule out", lines.zone == "rule in"
    counted = {
        "Ruled out: share of patients": is_out.mean(),
        "Ruled out: observed risk": is_ill[is_out].mean(),
        "Ruled out: sensitivity": 1 - is_out[is_ill].mean(),
        "Ruled out: sensitivity in patients with every measurement": 1 - is_out[is_ill & (lines.imputed == 0)].mean(),
        "Ruled in: specificity": 1 - is_in[~is_ill].mean(),
    }
    shown = {name: float(of_zones[name].split("%")[0]) / 100 for name in counted}
    assert shown == pytest.approx(counted, abs=0.0006)


def test_the_words_not_available_are_a_blank_to_a_validation_and_can_be_recoded(study, model, tmp_path, without_report):
    table = simulated(150, 2)
    risks = []
    for blank in ("", "not available"):
        table.to_csv(tmp_path / "new.csv", index=False, na_rep=blank)
        results = api.validate_model(study, tmp_path / "new.csv", runs_dir=tmp_path)
        risks.append(pd.read_csv(results.path / "predictions.csv").p_ill.tolist())
    assert risks[0] == risks[1]

    recode = {"columns": {"ecg": {"recode": {"not available": "normal"}}}}
    recoded = model.predict(table.assign(ecg="not available"), data=recode)
    pd.testing.assert_frame_equal(recoded, model.predict(table.assign(ecg="normal")))


def test_the_flow_chart_names_every_test_on_one_page(study, model):
    blocks = contents.compose(Run(RunFolder.open(study)), contents.DOCUMENT)
    chart, curve = (block for block in blocks if isinstance(block, Figure) and block.name.startswith("pathway"))
    picture = render(chart, "svg").decode()
    assert all(words in picture for words in [*model.features, "ruled out", "ruled in", "Undecided"])
    assert b"Mean cost" in render(curve, "svg")


def test_a_validation_has_the_shares_and_the_cost_of_its_own_patients(study, model, tmp_path, without_report):
    table = simulated(150, 2, gaps=0)
    table.to_csv(tmp_path / "new.csv", index=False)
    results = api.validate_model(study, tmp_path / "new.csv", runs_dir=tmp_path, save_recalibrated=tmp_path / "m.json")
    stages = pd.read_csv(results.path / "tables/pathway.csv")
    used = model.predict(table).tests_used.str.split("; ")
    cost = np.mean([sum(PRICES.get(name, 0) for name in names) for names in used])
    assert stages.cost @ stages.share_reaching == pytest.approx(cost)
    assert pd.read_csv(results.path / "metrics.csv").set_index("metric").value["mean_cost"] == pytest.approx(cost)

    before, after = model.predict(table), load_model(tmp_path / "m.json").predict(table)
    assert [table.title for table in about(load_model(tmp_path / "m.json")).tables] == ["The stages"]
    line = pd.read_csv(results.path / "tables/recalibration.csv").set_index("term").value
    same_stop = before.tests_used == after.tests_used
    expected = expit(line["intercept"] + line["slope"] * logit(before.p_ill))
    assert same_stop.mean() > 0.9 and after.p_ill[same_stop].tolist() == pytest.approx(expected[same_stop].tolist())


def test_with_follow_up_it_gives_each_horizons_risk_and_counts_measurements(config, run):
    rng = np.random.default_rng(0)
    table = simulated(300, 3, gaps=0)
    event_time = rng.exponential(np.exp(-(table.age - 60) / 8 - table.scan))
    lost_time = rng.exponential(3, len(table))
    table = table.assign(time=np.minimum(event_time, lost_time).round(3) + 0.001, outcome=1 * (event_time < lost_time))
    data = {"time": "time", "horizon": [0.3, 1], "positive": 1}
    results = run(config(table, data=data, evaluation={"folds": 2, "panel_curve": False}, models=MODELS))
    metrics = rows_with(pd.read_csv(results.path / "metrics.csv"), model="steps").set_index("metric").value
    assert metrics["auc"] > 0.75 and metrics["mean_measurements"] < 3 and "mean_cost" not in metrics
    lines = load_model(results.path).predict(table)
    assert (lines["risk_0.3"] < lines["risk_1"]).all()


def test_a_case_control_sample_gives_the_populations_risks_and_mean_measurements(config, run):
    everybody = simulated(12_000, 4, gaps=0)
    cases, controls = (everybody[everybody.outcome == name] for name in ("ill", "well"))
    population = pd.concat([cases[600:900], controls[600:6300]])
    data = {"positive": "ill", "prevalence": 0.05}
    sample = pd.concat([cases[:600], controls[:600]]).sample(frac=1, random_state=0)
    results = run(config(sample, data=data, evaluation={"folds": 2, "panel_curve": False}, models=MODELS))
    lines = load_model(results.path).predict(population)
    assert lines.p_ill.mean() == pytest.approx(0.05, abs=0.01)
    stages = pd.read_csv(results.path / "tables/pathway.csv")
    expected = (stages.tests.str.count("; ") + 1) @ stages.share_reaching
    assert (lines.tests_used.str.count("; ") + 1).mean() == pytest.approx(expected, abs=0.15)
