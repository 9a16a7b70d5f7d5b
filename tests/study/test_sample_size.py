import numpy as np
from pytest import approx

from gastudy.study.config.study import load_config
from gastudy.study.plan import prepare
from gastudy.study.sample_size import sample_size


def planned(file):
    cohort = prepare(load_config(file)).cohort
    return sample_size(cohort, cohort.targets[0])


def test_every_level_but_one_is_a_parameter(config, patients):
    table = patients(200, noise=25).assign(blood=np.resize(["A", "B", "AB", "O"], 200))
    size = planned(config(table.assign(outcome=np.where(table.index < 10, "ill", "well"))))
    # pmsampsize(type="b", nagrsquared=0.15, parameters=30, prevalence=0.05)
    assert [size[key] for key in ("parameters", "cases", "shrinkage", "optimism", "needed")] == [
        30,
        10,
        5359,
        1771,
        5359,
    ]


def test_censored_patients_do_not_count_towards_the_size(config, followed_patients):
    table = followed_patients()
    size = planned(config(table, data={"time": "years", "horizon": 2, "drop": ["risk", "site"]}))
    known = ((table["outcome"] == "dead") | (table["years"] >= 2)).mean()
    assert (size["patients"], size["overall_risk"]) == (240, approx(380 / known, rel=0.02))
