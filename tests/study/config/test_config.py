import codecs
from pathlib import PurePath

import pytest
import yaml

from gastudy.errors import InputError
from gastudy.study.config.study import load_config

DATA = "data:\n  path: table.csv\n  target: outcome\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, *overrides):
        (tmp_path / "my study.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / "my study.yaml", overrides)

    return write_and_load


def test_a_path_and_a_target_are_enough(load, tmp_path):
    config = load(DATA)
    assert (config.name, config.seed, config.data.path) == ("my study", 0, tmp_path.resolve() / "table.csv")
    assert (config.scheme.name, config.scheme.folds, config.scheme.repeats) == ("cv", 5, 5)
    assert list(config.recipes) == ["gabp", "hyperplane", "score", "majority", "logistic"]
    assert config.models["hyperplane"].selector is None
    assert config.models["gabp"].selector.name == "genetic"
    assert config.models["gabp"].classifier.settings["init"] == "genetic"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(" ", "\xa0").replace("3\n", "3\xa0# pasted from Word\n").encode(),
    ],
)
def test_windows_editors_change_nothing(load, save):
    text = DATA + "  note: Yaş, Возраст\nseed: 3\n"
    assert load(save(text)).to_dict() == load(text).to_dict()


def test_a_linked_table_keeps_its_name(load, tmp_path):
    (tmp_path / "table.csv").symlink_to(tmp_path / "3f9a")
    assert load(DATA).data.path.name == "table.csv"


def test_a_no_break_space_in_a_value_survives_saving(load, tmp_path):
    config = load(DATA, "data.note=Source:\xa0ward 3")
    assert load(config.to_yaml(tmp_path)).data.note == "Source:\xa0ward 3"


def test_scalars_mean_what_their_writer_meant(load):
    config = load(
        DATA + "  positive: no\n  id: 010\n  drop: [on, None]\nseed: 010\n"
        "evaluation: {train_per_class: {no: 7, yes: 8}}\nmodels: {bp: {type: backprop, goal: 1e-10}}\n"
    )
    assert (config.data.positive, config.data.id, config.data.drop, config.seed) == (["no"], "010", ["on", "None"], 10)
    assert config.scheme.train_per_class == {"no": 7, "yes": 8}
    assert config.models["bp"].classifier.settings["goal"] == 1e-10


def test_models_can_share_settings_through_an_alias(load):
    config = load(DATA + "models:\n  a: &common {type: backprop, hidden: 3}\n  b: {<<: *common, hidden: 4}\n")
    assert [(m.classifier.name, m.classifier.settings["hidden"]) for m in config.models.values()] == [
        ("backprop", 3),
        ("backprop", 4),
    ]


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 30)
)
REFUSALS = {
    "line 5: seed is given twice, first on line 4": DATA + "seed: 1\nseed: 2\n",
    "line 4: evalution: unknown key. Did you mean 'evaluation'": DATA + "evalution: {}\n",
    "line 3: data.targt: unknown key. Did you mean 'target'": DATA.replace("target", "targt"),
    "permutations: unknown key. It belongs under `evaluation`": DATA + "permutations: 100\n",
    "data.budget: unknown key. It belongs under a model's `select`": DATA + "  budget: 100\n",
    "data.costs.hb: '.25' is not allowed. Expected: a valid number or a valid `key: value` section\\.": (
        DATA + "  costs: {hb: $25}"
    ),
    "data.target: is required": "data: {path: a.csv}",
    "data.path: is required": "seed: 1",
    "Did you mean 'hidden'": DATA + "models: {m: {type: backprop, hiden: 3}}",
    "Did you mean 'max_features'": DATA + "models: {m: {type: backprop, select: {method: genetic, max_feature: 3}}}",
    "Did you mean 'backprop'": DATA + "models: {m: {type: backprob}}",
    "Did you mean 'divergence'": DATA + "models: {m: {type: backprop, select: {method: divergance}}}",
    "Did you mean 'logistic'": DATA + "baselines: [logistc]",
    "models.m.type: is required": DATA + "models: {m: {preset: paper}}",
    "random_state: unknown key": DATA + "models: {m: {type: backprop, random_state: 1}}",
    "models.m.preset: 'best' is not allowed": DATA + "models: {m: {type: backprop, preset: best}}",
    "becomes a file name": DATA + "models: {../m: {type: backprop}}",
    "another model has this name": DATA + "models: {Logistic: {type: backprop}}",
    "names no model": DATA + "models: {}",
    "line 5: evaluation.folds: '1' is not allowed": DATA + "evaluation:\n  folds: 1",
    "evaluation.repeats: 'many' is not allowed": DATA + "evaluation: {repeats: many}",
    "evaluation.threshold.sensitivity: '90'": DATA + "evaluation: {threshold: {sensitivity: 90}}",
    "evaluation.threshold: 'best'.*youden": DATA + "evaluation: {threshold: best}",
    "belongs to `scheme: external`": DATA + "evaluation: {scheme: cv, test_path: b.csv}",
    "Add `test_path`": DATA + "evaluation: {scheme: external}",
    "Keep one": DATA + "evaluation: {test_size: 0.2, train_per_class: 7}",
    "data.group.pattern: not a regular expression": DATA + "  group: {column: a, pattern: '('}",
    "data.costs.blood.columns: is required": DATA + "  costs: {blood: {cost: 3}}",
    "space after each colon": "data:\n  path:a.csv",
    "line 2: not valid YAML.*not tabs": "data:\n\tpath: a.csv",
    "not valid YAML.*backslash": 'data: {path: "C:\\Users\\a.csv"}',
    "UTF-8": (DATA + "  note: Возраст").encode("cp1251"),
    "not a config": "age,outcome\n1,ill\n",
    "tag .* has no meaning": DATA + "name: !!python/object/apply:os.getcwd []",
    "aliases expand": BOMB,
    "alias holds itself": "data: &self [*self]",
    "nested too deeply": "data: " + "[" * 600,
    "limit of 1 MB": DATA + "#" * 1_000_000,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_fault_is_named_with_its_file_and_place(load, message):
    with pytest.raises(InputError, match=f"my study.yaml.*{message}"):
        load(REFUSALS[message])


def test_set_overrides_any_key(load):
    config = load(
        DATA,
        "evaluation.repeats=2",
        "evaluation.threshold={sensitivity: 0.9}",
        "data.target=Glucose [mg/dL]",
        "data.note=a: b = c # d",
        "baselines=[lasso, forest]",
        "models.gabp.select.max_features=4",
        "models.hyperplane=null",
    )
    assert (config.scheme.repeats, config.evaluation.threshold_rule) == (2, 0.9)
    assert (config.data.target, config.data.note) == (["Glucose [mg/dL]"], "a: b = c # d")
    assert list(config.recipes) == ["gabp", "score", "lasso", "forest"]
    assert config.models["gabp"].selector.settings["max_features"] == 4
    assert load(DATA).models["gabp"].selector.settings["max_features"] != 4


@pytest.mark.parametrize("first", ["data.missing=n.d.", "data.missing.hb=n.d."])
def test_a_second_set_does_not_undo_the_first(first, load):
    with pytest.raises(InputError, match=r"would undo the earlier --set of data\.missing"):
        load(DATA, first, "data.missing=pending")


def test_setting_the_scheme_drops_the_keys_of_the_old_one(load):
    text = DATA + "evaluation: {train_per_class: 7}"
    assert load(text).scheme.name == "holdout"
    assert load(text, "evaluation.scheme=cv").scheme.name == "cv"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed", "write KEY=VALUE"),
        ("evaluation.repeat=2", "--set: evaluation.repeat: unknown key. Did you mean 'repeats'"),
        ("data.path.x=1", "has no keys under it"),
        ("baselines=[lasso", "not valid YAML"),
    ],
)
def test_a_bad_override_is_refused(load, override, message):
    with pytest.raises(InputError, match=message):
        load(DATA, override)


def test_a_selector_takes_the_preset_of_its_model_unless_it_names_one(load):
    text = DATA + "models: {m: {type: backprop, preset: paper, select: sensitivity}}"
    assert load(text).models["m"].selector.settings["preset"] == "paper"
    other = load(text, "models.m.select={method: sensitivity, preset: tuned}")
    assert other.models["m"].selector.settings["preset"] == "tuned"


def test_python_values_are_read_as_the_file_is(load, tmp_path):
    given = {"name": "my study", "data": {"path": tmp_path / "table.csv", "target": "outcome", "positive": 1}}
    from_python = load_config(given, {"evaluation.repeats": 2, "data.group": False})
    assert from_python.to_dict() == load(DATA + "  positive: 1\n  group: false", "evaluation.repeats=2").to_dict()


def test_the_saved_config_has_presets_filled_in_and_loads_to_the_same_settings(load, tmp_path):
    config = load(
        DATA + "  positive: 'null'\n  costs: {a: 1, blood: {cost: 2, columns: [b, c]}}\n"
        "evaluation: {test_path: other.csv, threshold: {sensitivity: 0.9}, subgroups: sex}\n"
        "models:\n  bp: {type: backprop, preset: paper, features: [a, b], select: {method: genetic, always: [a]}}\n"
        "  committee: {select: sensitivity}\n  hyperplane:\n"
    )
    saved = tmp_path / "runs" / "one" / "config.yaml"
    saved.parent.mkdir(parents=True)
    saved.write_text(config.to_yaml(saved.parent))
    written = yaml.safe_load(saved.read_text())
    assert (written["data"]["path"], written["evaluation"]["test_path"]) == ("../../table.csv", "../../other.csv")
    assert (written["models"]["bp"]["goal"], written["models"]["bp"]["init"]) == (1e-4, "random")
    assert load_config(saved).to_dict() == config.to_dict()
    assert load_config(saved).sha256() == config.sha256() != load_config(saved, ["seed=1"]).sha256()


def test_a_key_without_effect_is_said_to_have_none(load, tmp_path):
    text = DATA + "evaluation: {test_size: 0.2, folds: 3}\nmodels: {hyperplane: {goal: 0.9}, backprop: {momentum: 0.5}}"
    config = load(text)
    said = [remark.split(": ")[1] for remark in config.remarks if "has no effect, since" in remark]
    assert said == ["evaluation.folds", "models.hyperplane.goal", "models.backprop.momentum"]
    assert load(config.to_yaml(tmp_path)).remarks == load(DATA).remarks == []


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"type": "backprop", "select": "genetic"}, "in place of the labels, with a fixed weight decay instead"),
        ({"type": "backprop", "decay": 1, "select": "genetic"}, "in place of the labels"),
        ({"type": "logistic", "select": "genetic"}, "in place of the labels"),
        ({"type": "logistic", "penalty": "none", "select": "genetic"}, "fitted by maximum likelihood"),
        ({"type": "hyperplane", "preset": "paper", "select": {"method": "genetic", "preset": "tuned"}}, "at a time"),
        ({"type": "hyperplane", "select": "divergence"}, "a penalised likelihood"),
    ],
)
def test_a_method_tells_of_soft_labels_only_where_they_are_learnt(model, words):
    config = load_config({"data": {"path": "table.csv", "target": "dx"}, "models": {"one": model}})
    method, _, recalibration = config.models["one"].describe().partition(". Its log-odds were then")
    assert method.endswith(words)
    assert ("calibration slope" in recalibration) == (model["type"] == "backprop")


def test_a_model_may_take_the_name_of_a_baseline_that_is_off(load):
    config = load(DATA + "baselines: [majority]\nmodels: {logistic: }")
    roles = {name: recipe.role for name, recipe in config.recipes.items()}
    assert roles == {"logistic": "model", "majority": "baseline"}
    assert config.models["logistic"].classifier.name == "logistic"
    with pytest.raises(InputError, match=r"models\.majority"):
        load(DATA + "baselines: [logistic]\nmodels: {majority: {type: logistic}}")


def test_on_windows_a_model_is_not_named_after_a_device(load, monkeypatch):
    monkeypatch.setattr("gastudy.study.config.recipes._IS_WINDOWS", True)
    # As in Python 3.15.
    monkeypatch.delattr(PurePath, "is_reserved", raising=False)
    for name in ["con", "NUL", "Aux.2", "com1", "lpt9 .b"]:
        with pytest.raises(InputError, match="Windows"):
            load(DATA + f"models: {{{name}: {{type: logistic}}}}")
    for name in ["control", "com10", "my.con"]:
        assert list(load(DATA + f"models: {{{name}: {{type: logistic}}}}").models) == [name]


@pytest.mark.parametrize(
    ("horizon", "advice"),
    [
        *((value, "above 0.*unit of data.time") for value in ("5 years", "1,825", 0, [], [365, "x"], {"days": 5})),
        ([1, 2, 3, 4, 5, 6, 7], "7 horizons.*at most 6"),
    ],
)
def test_a_malformed_horizon_is_told_what_to_write(config, horizon, advice):
    with pytest.raises(InputError, match=f"data.horizon: .*{advice}"):
        load_config(config(data={"time": "a", "horizon": horizon}))
