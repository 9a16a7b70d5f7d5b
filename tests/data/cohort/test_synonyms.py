"""A column that spells one level in several ways."""

from dataclasses import replace

import numpy as np
import pytest

from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.settings import TableSettings
from gastudy.data.later_intake import load_labelled

SEXES = ["F", "Female", "M", "Male"]


@pytest.fixture
def with_labels(clinic):
    return lambda labels, seed=0: clinic(60, seed).assign(kind=np.resize(labels, 60))


@pytest.mark.parametrize(
    ("labels", "read_as"),
    [
        (SEXES, ["Female", "Female", "Male", "Male"]),
        (["F", "Female", "Male", "Other"], ["Female", "Female", "Male", "Other"]),
        (["Y", "yes", ""], ["yes", "yes", "no"]),
        (["N", "No", "Y", "Yes", "not sure"], ["No", "No", "Yes", "Yes", "not sure"]),
        (["0", "no", "1", "yes"], ["no", "no", "yes", "yes"]),
        (["F", "false", "T", "true"], ["false", "false", "true", "true"]),
    ],
)
def test_synonyms_are_one_level_and_the_user_is_told(with_labels, load, labels, read_as):
    cohort = load(with_labels(labels))
    assert cohort.features["kind"].tolist()[: len(labels)] == read_as
    assert any(f"'{labels[0]}' as '{read_as[0]}'" in note for note in cohort.description["notes"])


@pytest.mark.parametrize(
    "labels",
    [
        ["F", "M", "W"],
        ["F", "M", "T", "W", "Y", "N"],
        ["M", "Male", "Mixed", "Female"],
        ["no", "negative", "positive"],
        ["N", "No", "Not tested", "Yes"],
        ["0", "1", "2", "no", "yes"],
    ],
)
def test_labels_that_may_differ_stay_apart(with_labels, load, labels):
    assert set(load(with_labels(labels), categorical="kind").features["kind"]) == set(labels)


@pytest.mark.parametrize(
    ("entry", "levels"), [({"as_is": True}, SEXES), ({"levels": SEXES}, SEXES), ({"levels": ["F", "M"]}, ["F", "M"])]
)
def test_the_dictionary_has_the_last_word(with_labels, load, entry, levels):
    assert list(load(with_labels(SEXES), columns={"kind": entry}).features["kind"].cat.categories) == levels


def test_a_target_is_merged_too(clinic, load):
    (target,) = load(clinic(60).assign(dx=np.resize(["Y", "No", "Yes", "N"], 60))).targets
    assert (target.classes, target.positive) == (("No", "Yes"), "Yes")


def test_a_condition_finds_every_spelling_here_and_in_a_later_table(with_labels, load):
    cohort = load(with_labels(SEXES), where="kind == 'F'")
    assert len(cohort.rows) == 30
    later = load_labelled(with_labels(SEXES, seed=1), cohort.schema, TableSettings())
    assert later.rows.tolist() == cohort.rows.tolist()


def test_a_model_that_learnt_each_spelling_as_a_level_reads_them_so(with_labels, load):
    schema = replace(load(with_labels(SEXES), columns={"kind": {"as_is": True}}).schema, dictionary={})
    assert load_new_rows(with_labels(SEXES), schema, TableSettings()).measurements["kind"].tolist()[:4] == SEXES
