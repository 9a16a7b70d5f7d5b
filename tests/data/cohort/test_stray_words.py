"""A word among numbers is asked about, together with everything else."""

import numpy as np
import pytest
import yaml

from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.cohort.settings import TableSettings
from gastudy.errors import InputError


@pytest.fixture
def table(clinic):
    table = clinic(60).astype(object)
    table.loc[[4, 9], "age"] = "not done"
    return table


def test_words_come_with_the_other_questions_and_their_lines_settle_them(table, load):
    table.loc[7, "cost"] = "pending"
    table.loc[[20, 30, 40], "glucose"] = 0
    derive = {"double": "2 * cost"}
    with pytest.raises(OpenQuestions) as raised:
        load(table, derive=derive)
    questions = raised.value.questions
    assert [question.column for question in questions] == ["cost", "age", "glucose"]
    assert "line 6, line 11" in questions[1].evidence

    columns = {}
    for question in questions:
        columns |= yaml.safe_load(question.answers[0].line)["columns"]
    cohort = load(table, derive=derive, columns=columns)
    assert cohort.features[["cost", "age", "glucose"]].isna().sum().tolist() == [1, 2, 3]


def test_an_error_further_on_hides_no_question(table, load):
    table["months"] = [-1, *np.random.default_rng(0).uniform(1, 60, 59).round(1)]
    table.loc[[20, 30, 40], "glucose"] = 0
    with pytest.raises(InputError, match=r"(?s)'not done'.*'glucose': 0.*is no follow-up time"):
        load(table, time="months", horizon=24)


def test_a_later_table_s_answer_keeps_the_study_s_codes(table, clinic, load):
    schema = load(clinic(60), columns={"age": {"missing": "999"}}).schema
    with pytest.raises(OpenQuestions) as raised:
        load_new_rows(table, schema, TableSettings())
    assert raised.value.questions[0].answers[0].value == ["999", "not done"]
