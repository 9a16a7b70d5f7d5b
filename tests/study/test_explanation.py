import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from gastudy.model.encoder import Encoder
from gastudy.model.imputation.imputers import MedianImputer
from gastudy.model.part import Decision, Part
from gastudy.model.predictors import Network, PlaneNetwork
from gastudy.model.scaling import AsinhTransform
from gastudy.outcome.target import Target
from gastudy.study.explanation.fit_tables import explain_fit
from gastudy.study.summaries.sensitivity import with_directions

ILL = Target("outcome", ("ill", "well"), "ill")


def explained(part, X, final, groups=None):
    return explain_fit(part, X, np.arange(len(X)) % 2, np.arange(len(X)) if groups is None else groups, final=final)


def holds(inequality, terms):
    """Work a printed inequality out as a reader would, given each term's values."""
    left, relation, bound = re.fullmatch(r"(.*) ([≥≤]) (\S+)", inequality).groups()
    parts = re.findall(r"(?:^| ([+-]) ([\d.]+) × )(\[.*?\])(?= [+-] [\d.]+ × |$)", left)
    total = sum(float(sign + number or 1) * terms[term] for sign, number, term in parts)
    return total >= float(bound) if relation == "≥" else total <= float(bound)


def read_terms(plane_terms, table):
    """Each term's values in the raw table, by its printed meaning alone."""
    terms = {}
    for term, meaning in plane_terms[["term", "meaning"]].to_numpy():
        if number := re.fullmatch(r"the value of (.*)", meaning):
            terms[term] = table[number[1]]
        else:
            column, level = re.fullmatch(r"1 if (.*) is (.*), else 0", meaning).groups()
            terms[term] = table[column] == level
    return terms


@pytest.mark.parametrize("classes", [2, 3])
def test_the_printed_rules_reproduce_the_paper_networks_predictions(run, config, patients, classes):
    table, rng = patients(rows=120, shift=1).rename(columns={"a": "Glucose [mg/dL]"}), np.random.default_rng(0)
    table["b"] = table["b"] * 1e4 + 1e6
    table["noise_0"] *= 1e-4
    table["pain"] = rng.choice(["mild", "none", "severe"], 120)
    table.loc[table["noise_1"] > 0.5, "outcome"] = "ill" if classes == 2 else "other"
    results = run(config(table, models={"paper": {"type": "hyperplane", "preset": "paper", "generations": 8}}))

    # The training rows, then new ones made of their values.
    table = pd.concat([table, table.apply(rng.permutation)], ignore_index=True)
    terms = read_terms(results.tables["plane_terms"], table)
    signs = np.array([holds(inequality, terms) for inequality in results.tables["planes"]["inequality"]]).T
    regions = results.tables["regions"].drop_duplicates("region")
    addresses = np.array([[sign == "+" for sign in address] for address in regions["address"]])
    nearest = (signs[:, None] != addresses).sum(axis=2).argmin(axis=1)
    assert len(addresses) > 8
    assert regions["predicted"].to_numpy()[nearest].tolist() == results.model().predict(table)["predicted"].tolist()
    counts = results.tables["regions"].dropna(subset="count")
    assert not counts["count"].isin([1, 2]).any()
    shown = counts.groupby("region")["count"].sum()
    assert np.bincount(nearest[:120])[shown.index - 1].tolist() == shown.tolist()
    assert results.tables["rule_agreement"]["agreement"].item() == 1


def test_rules_on_skewed_values_give_the_regions_and_the_map_of_the_network():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"crp": rng.lognormal(2, 1.5, 300), "change": rng.standard_t(2, 300) - 5})
    table["alt"] = rng.lognormal(3, 1, 300)
    encoder, X = Encoder.fit(table), table.to_numpy()
    weights, offsets = np.array([[1.0, -0.7, 0.3], [-2.0, 0, 0]]), np.array([-4.5, 6.0])
    addresses = np.array([[1, 1], [1, 0], [0, 1], [0, 0]], dtype=bool)
    network = PlaneNetwork(weights, offsets, addresses, np.eye(2)[[0, 1, 1, 0]], False, AsinhTransform.fit(X))
    tables = explained(part_of(encoder, network, (likeliest(ILL),)), X, final=True)
    oblique, cut = (plane["inequality"] for plane in tables["planes"])
    assert re.match(r"asinh\(\[crp\] / [\d.]{1,4}\) - 0.7 × asinh\(\(\[change\] \+ [\d.]{1,4}\) / ", oblique)
    assert re.fullmatch(r"\[crp\] ≤ [\d.]+", cut)
    as_python = str.maketrans({"[": "", "]": "", "×": "*", "≥": ">=", "≤": "<="})
    signs = [eval(text.translate(as_python), {"asinh": np.arcsinh}, dict(table)) for text in (oblique, cut)]
    assert (np.transpose(signs) == addresses[network.regions_of(X)]).all()
    grid = pd.DataFrame(tables["region_map"])
    points = pd.DataFrame({**table.median(), grid["x_label"][0]: grid["x"], grid["y_label"][0]: grid["y"]})
    assert (grid["region"] == network.regions_of(points.to_numpy()) + 1).all()
    assert grid["region"].nunique() > 2


def part_of(encoder, predictor, decisions):
    return Part(MedianImputer(encoder), encoder, predictor, decisions)


def likeliest(target):
    return Decision(target, None, target.classes[0])


def explained_plane(table, weights, offset, threshold=0.5):
    encoder, shares = Encoder.fit(table), np.array([[0.4, 0.6], [0.1, 0.9]])
    addresses = np.array([[True], [False]])
    network = PlaneNetwork(np.array([weights]), np.array([offset]), addresses, shares, soft=False)
    return explained(
        part_of(encoder, network, (Decision(ILL, threshold, "ill"),)), encoder.transform(table), final=True
    )


@pytest.mark.parametrize(
    ("weights", "offset", "text"),
    [
        ([-2.0, 0.0], 108.2468, "[age] ≤ 54.12"),
        ([3.0, -1.0], -150.0, "[age] - 0.3333 × [weight] ≥ 50"),
        ([1.0, 0.0], -60.00001, "[age] ≥ 60.00001"),
    ],
)
def test_an_inequality_has_the_digits_that_the_rows_need(weights, offset, text):
    table = pd.DataFrame({"age": [40.0, 60.0, 80.0], "weight": [70.0, 72.0, 71.0]})
    assert explained_plane(table, weights, offset)["planes"][0]["inequality"] == text


def test_regions_obey_the_threshold_and_the_map_follows_the_plane():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)) + 5, columns=["weak", "x", "y"])
    tables = explained_plane(table, [0.01, 2.0, -1.0], -5.0, threshold=0.3)
    grid = pd.DataFrame(tables["region_map"])
    assert (grid["x_label"][0], grid["y_label"][0]) == ("x", "y")
    is_plus = 0.01 * table["weak"].median() + 2 * grid["x"] - grid["y"] >= 5
    assert grid["predicted"].tolist() == np.where(is_plus, "ill", "well").tolist()


def test_one_patients_many_visits_are_no_region_to_count():
    table, groups = pd.DataFrame({"age": [*range(40, 60), *[97.3] * 8]}, dtype=float), np.r_[:20, [20] * 8]
    network = PlaneNetwork(np.ones((1, 1)), np.array([-90.0]), np.array([[False], [True]]), np.eye(2), soft=False)
    tables = explained(part_of(Encoder.fit(table, groups), network, (likeliest(ILL),)), table.to_numpy(), True, groups)
    assert {row["count"] for row in tables["regions"]} == {None}
    assert "counts" not in network.to_dict()


def test_sensitivities_carry_the_users_names_and_the_positive_class():
    table = pd.DataFrame({"age": [0.0, 4.0, 10.0], "pain": pd.Categorical(["none", "mild", "severe"])})
    encoder = Encoder.fit(pd.concat([table] * 3))
    network = Network([(np.array([[0.0], [1.0], [-2.0]]), np.zeros(1))], "sigmoid")
    rows = explained(part_of(encoder, network, (likeliest(ILL),)), encoder.transform(table), final=True)
    assert [(row["class"], row["level"], row["reference"], row["mean"]) for row in rows["sensitivity"]] == [
        ("ill", "", "", 0),
        ("ill", "mild", "none", approx(0.5 - expit(1))),
        ("ill", "severe", "none", approx(0.5 - expit(-2))),
    ]


def test_each_label_of_a_multi_label_network_has_its_own_output():
    table = pd.DataFrame({"age": [0.0, 0.4, 1.0]})
    targets = [Target("LAD", ("no", "yes"), "yes"), Target("RCA", ("A", "B"), None)]
    network = Network([(np.array([[1.0, -1.0]]), np.zeros(2))], "sigmoid")
    rows = explained(
        part_of(Encoder.fit(table), network, tuple(map(likeliest, targets))), table.to_numpy(), final=False
    )["sensitivity"]
    signs = {(row["target"], row["class"]): np.sign(row["mean"]) for row in rows}
    assert signs == {("LAD", "yes"): 1, ("RCA", "A"): 1, ("RCA", "B"): -1}


@pytest.mark.parametrize(
    ("final", "mean_abs", "fits", "direction"),
    [
        (-1, 1, [-1] * 9 + [1], -1),
        (1, 1, [1] * 5 + [None] * 5, 1),
        (1, 1, [1] * 8 + [-1] * 2, 0),
        (1, 1, [-1] * 10, 0),
        (1, 1, [1] * 4 + [None] * 6, 0),
        (1, 3, [1] * 10, 0),
        (1, 1, [1], 0),
    ],
)
def test_a_direction_is_claimed_only_where_it_holds_across_the_fits(final, mean_abs, fits, direction):
    names = {"model": "net", "target": "outcome", "class": "ill", "level": "", "reference": "", "fold": 1}
    rows = [names | {"repeat": 0, "feature": "age", "mean": final, "mean_abs": mean_abs}]
    for repeat, mean in enumerate(fits, 1):
        rows.append(names | {"repeat": repeat, "feature": "other" if mean is None else "age", "mean": mean or 1})
    table = with_directions(pd.DataFrame(rows))
    assert table["direction"].tolist() == [direction]
