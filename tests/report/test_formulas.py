"""Formulas, labels and levels as a paper prints them."""

import pytest

from gastudy.report.criteria import excluded, included
from gastudy.report.document import Paragraph, Table, with_exponents
from gastudy.report.formulas import typeset
from gastudy.report.lower_case import in_a_sentence
from gastudy.report.writers.latex import to_latex


@pytest.mark.parametrize(
    ("formula", "printed"),
    [
        ("a == 1 or b != 2", "a = 1 or b ≠ 2"),
        ("a >= 1 and b <= 2 or sex != 'F'", "(a ≥ 1 and b ≤ 2) or sex is not F"),
        ("(sex == 'F') * 0.5 - (a - b)", "(sex is F) × 0.5 − (a − b)"),
        ("a / (b * c) * -(a + b)", "a / (b × c) × (−(a + b))"),
        ("1 - 0.774 ** exp(a - 5.07)", "1 − 0.774^(exp(a − 5.07))"),
        ("(-a) ** 2 + sqrt(`b/c`)", "(−a)^(2) + √([b/c])"),
        ("is_known(a) and seen < date('2024-12-31')", "a is known and seen < 31 December 2024"),
        ("not first_known(a, 0) == 1", "not ((a or, if unknown, 0) = 1)"),
    ],
)
def test_a_formula_keeps_its_meaning_in_the_signs_of_print(plain, formula, printed):
    assert typeset(plain, formula) == printed


@pytest.mark.parametrize(
    ("condition", "met", "failed"),
    [
        ("18 <= a < 80", "a at least 18 and a below 80", "a below 18 or a at least 80"),
        ("seen >= date('2015-01-01')", "seen on or after 1 January 2015", "seen before 1 January 2015"),
        ("stage != 'IV'", "stage other than IV", "stage IV"),
        ("stage in ['I', 'II']", "stage I or II", "stage other than I or II"),
        ("is_known(a) and b != 2", "a recorded and b other than 2", "a not recorded or b equal to 2"),
        ("a > 1 and not (b > 2 and c > 3)", "a above 1 and (b at most 2 or c at most 3)", None),
        ("first_known(sex != 'F', 1) == 1", "sex other than F, or unknown", "sex F"),
        ("a / b > 2", "a / b > 2", "did not meet “a / b > 2”"),
        ("chosen by `record`", "chosen by record", "did not meet “chosen by record”"),
    ],
)
def test_a_criterion_is_worded_for_those_who_meet_it_and_those_who_do_not(plain, condition, met, failed):
    assert included(plain, condition) == met
    assert excluded(plain, condition) == (failed or "a at most 1 or (b above 2 and c above 3)")


def test_an_exponent_ends_at_its_own_bracket():
    assert list(with_exponents("(1 − R)^(exp(L)) + a^(2")) == [("(1 − R)", "exp(L)"), (" + a^(2", "")]
    assert r"R\textsuperscript{exp(L)}" in to_latex([Paragraph("R^(exp(L))", "formula")], "")


def test_only_an_ordinary_word_loses_its_capital():
    assert [in_a_sentence(label) for label in ("Urine copper", "Resting ECG")] == ["urine copper", "resting ECG"]
    kept = ["ST slope", "HbA1c", "Mayo score", "Crohn's disease", "Child–Pugh class", "Homans sign", "Hb"]
    assert [in_a_sentence(label) for label in kept] == kept


def test_bands_of_a_number_get_the_signs_of_print(plain):
    levels = [plain.level("grade", level) for level in ("<=20", "20-50", "2019-03", "non-anginal")]
    assert levels == ["≤20", "20–50", "2019-03", "non-anginal"]


def test_a_score_card_in_latex_is_one_box():
    card = Table("card", "A card", ["Item", "Points"], [["a", 1]] * 30, "A note.", is_card=True)
    box = to_latex([card], "").partition(r"\begin{minipage}")[2].partition(r"\end{minipage}")[0]
    assert box.count("a & 1") == 30 and "A card" in box and "A note." in box
