"""No formula loses rows, or misses a label, in silence."""

import numpy as np
import pytest

from gastudy.data.cohort.later_tables import load_new_rows
from gastudy.data.cohort.overview import introduction
from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.cohort.settings import TableSettings
from gastudy.data.later_intake import load_labelled


@pytest.fixture
def answers(load):
    """For each answer to the one question that a table raises, the cohort that it gives."""

    def read(table, **settings):
        with pytest.raises(OpenQuestions) as raised:
            load(table, **settings)
        (question,) = raised.value.questions
        cohorts = []
        for answer in question.answers:
            setting = answer.value
            for key in reversed(answer.keys):
                setting = {key: setting}
            cohorts.append(load(table, **settings | setting))
        return cohorts

    return read


@pytest.mark.parametrize("youngest", [0, 40])
def test_a_condition_that_is_blank_for_all_men_is_asked_about(youngest, clinic, answers):
    table = clinic(100)
    table["pregnant"] = np.where(table.sex == "male", "", np.resize(["no", "no", "yes"], 100))
    condition = f"pregnant != 'yes' and age >= {youngest}" if youngest else "pregnant != 'yes'"
    kept, left_out = answers(table, where=condition)
    is_old_enough = table.age >= youngest
    assert len(kept.rows) == (is_old_enough & (table.pregnant != "yes")).sum()
    assert len(left_out.rows) == (is_old_enough & (table.pregnant == "no")).sum()


def test_a_few_blanks_raise_no_question_and_every_exclusion_is_shown(clinic, load):
    table = clinic(100).assign(visit=[np.nan] * 5 + [1] * 7 + [2, 3] * 44)
    cohort = load(table, where=["visit > 1", "age > 0"])
    shown = [sentence for sentence in introduction(cohort) if "left out" in sentence]
    assert "`visit > 1`: 12, 5 " in shown[0]
    assert "`age > 0`: 0" in shown[1]
    new_rows = load_new_rows(table.fillna(0), cohort.schema, TableSettings(where="age >= 50"))
    assert any(f"`age >= 50`: {(table.age < 50).sum()}" in note for note in new_rows.notes)


def test_a_label_that_no_row_has_is_asked_about(clinic, answers):
    table = clinic(60).assign(sex=np.resize([1, 2, 2], 60))
    derive = {"score": "age + 10 * (sex == 'M')"}
    cohorts = answers(table, derive=derive)
    assert [(cohort.features.score - table.age).sum() for cohort in cohorts] == [200, 400, 0]
    assert [len(cohort.rows) for cohort in answers(table, where="sex != 'M'")] == [40, 20, 60]


def test_a_label_whose_rows_were_left_out_raises_no_question(clinic, load):
    table = clinic(60).assign(stage=np.resize(["I", "II", "III"], 60))
    cohort = load(table, where="stage != 'III'", derive={"late": "stage in ['II', 'III']"})
    assert cohort.features.late.sum() == 20


def test_a_validation_table_in_another_coding_is_asked_about(clinic, load):
    table = clinic(60).assign(stage=np.resize(["I", "II", "III"], 60))
    schema = load(table, where="stage != 'III'").schema.subset(["age"])
    with pytest.raises(OpenQuestions) as raised:
        load_labelled(table.assign(stage=np.resize([1, 2, 3], 60)), schema, TableSettings())
    assert raised.value.questions[0].answers[2].value == ["stage != '3'"]
