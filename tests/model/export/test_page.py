"""The calculator, in a real browser."""

import base64
import os
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from gastudy import load_model
from gastudy.model.export.about import about
from gastudy.model.export.calculator import calculator_of
from gastudy.model.export.page import to_page

FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
ENTER_PATIENTS = """
const controls = [...document.querySelectorAll("input, select")];
return arguments[0].map((texts) => {
  controls.forEach((control, at) => {
    control.value = control.options ? [...control.options].find((one) => one.text === texts[at]).value : texts[at];
    control.dispatchEvent(new Event("input", { bubbles: true }));
  });
  const shown = [...document.querySelectorAll("#outputs data")];
  const answers = shown.map((one, at) => (arguments[1][at] ? one.textContent : one.value));
  const ranges = shown.map(({ dataset }) => [Number(dataset.low), Number(dataset.high)]);
  return [answers, document.getElementById("result").textContent, ranges];
});
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    def open_page(model):
        calculator, file = calculator_of(model), tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        file.write_bytes(to_page(calculator, about(model)))
        browser.get(file.as_uri())
        return calculator

    yield open_page
    # The browser logs every script error, and every request that the page's policy had to stop.
    assert browser.get_log("browser") == []


def test_the_page_gives_what_predict_gives(cases, browser, show, assert_as_predicted):
    for case in cases:
        calculator = show(case.model)
        fields = calculator.fields
        is_text = [bool(output.levels) for output in calculator.outputs]
        texts = [
            ["" if pd.isna(row.get(one.name)) else str(row[one.name]) for one in fields]
            for _, row in case.new.iterrows()
        ]
        assert_as_predicted(case, *zip(*browser.execute_script(ENTER_PATIENTS, texts, is_text), strict=True))


def test_it_works_by_keyboard_and_gives_no_risk_for_a_doubtful_entry(study, browser, show):
    show(load_model(study, "whole"))

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()
        return browser.find_element(By.ID, "result").text

    assert "%" not in press(Keys.TAB)
    assert "Too little is known" in press("95")
    assert "%" in press(Keys.TAB, "8", Keys.TAB, Keys.DOWN, Keys.TAB, Keys.DOWN, Keys.TAB * 2, Keys.DOWN)
    browser.find_element(By.ID, "field-0").click()
    assert "outside the training range" in press(Keys.END, Keys.ENTER)
    assert "%" not in press(",500") and browser.find_element(By.ID, "flag-0").text == "Write 95500 or 95.500"
    assert "%" in press(Keys.BACKSPACE) and "age: enter a number" in press("x")
    n_controls = len(browser.find_elements(By.CSS_SELECTOR, "input, select"))
    assert "Enter the patient" in press(Keys.TAB * (n_controls + 1), Keys.ENTER)


def enter(browser, calculator, patient):
    texts = ["" if pd.isna(patient.get(field.name)) else str(patient[field.name]) for field in calculator.fields]
    browser.execute_script(ENTER_PATIENTS, [texts], [])
    return browser.find_element(By.ID, "result").text


def set_screen(browser, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < height}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


@pytest.mark.parametrize(("width", "height", "element"), [(360, 640, "#summary"), (1280, 720, "#result")])
def test_the_risk_or_the_error_is_in_view_at_the_last_field(
    fitted, browser, show, doubtful_patients, width, height, element
):
    set_screen(browser, width, height)
    in_view = """
    [...document.querySelectorAll("input, select")].at(-1).scrollIntoView({ block: "end" });
    const element = document.querySelector(arguments[0]);
    const { top } = element.getBoundingClientRect();
    return top >= 0 && top < innerHeight / 2 ? element.innerText : "";
    """
    for model in fitted:
        calculator = show(model)
        enter(browser, calculator, doubtful_patients.loc[0])
        assert "Threshold of" in browser.execute_script(in_view, element)
        typed = next(field for field in calculator.fields if not field.levels)
        enter(browser, calculator, {**doubtful_patients.loc[0], typed.name: "1e308"})
        shown = browser.execute_script(in_view, element)
        assert f"{typed.label}: too far outside" in shown and "%" not in shown
        assert (
            browser.find_element(By.ID, f"field-{calculator.fields.index(typed)}").get_attribute("aria-invalid")
            == "true"
        )


def test_a_blank_is_marked_and_earns_no_points(study, browser, show, doubtful_patients):
    model = load_model(study, "score")
    calculator = show(model)
    assert "–" not in enter(browser, calculator, doubtful_patients.loc[0]).split("Points for", 1)[1]
    result = enter(browser, calculator, {**doubtful_patients.loc[0], "age": None})
    assert "depending on what is missing" in result and "Total points\n–" in result
    marked = browser.find_elements(By.CSS_SELECTOR, ".flagged")
    assert [calculator.fields[int(one.get_attribute("id")[6:])].name for one in marked] == ["age"]


def test_a_condition_on_another_column_is_a_question(study, browser, show, doubtful_patients):
    model = load_model(study, "whole")
    calculator = show(replace(model, schema=replace(model.schema, where=("nodes > 0",))))
    assert "%" in enter(browser, calculator, {**doubtful_patients.loc[0], "nodes > 0": "yes"})
    refused = enter(browser, calculator, {**doubtful_patients.loc[0], "nodes > 0": "no"})
    assert "does not apply" in refused and "nodes > 0" in refused and "%" not in refused


def test_the_copy_and_the_one_printed_sheet_hold_inputs_risk_and_warnings(fitted, browser, show, doubtful_patients):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    for model in fitted:
        calculator = show(model)
        enter(browser, calculator, {**doubtful_patients.loc[1], "cells": None, "gene": None})
        first_risk = [output.is_risk for output in calculator.outputs].index(True)
        risk = browser.find_element(By.ID, f"output-{first_risk}").text
        wanted = [
            "age: 95",
            risk,
            "outside the training range",
            model.name,
            "research only",
            "95% CI",
            "Threshold",
        ]
        browser.execute_script("navigator.clipboard.writeText = async (text) => { window.copied = text; }")
        browser.find_element(By.ID, "copy").send_keys(Keys.ENTER)
        copied = browser.execute_script("return window.copied")
        pdf = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
        printed = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout
        assert printed.count(b"\f") == 1
        for text in (copied, " ".join(printed.decode().split())):
            assert "%" in risk and [words for words in wanted if words not in text] == []


def test_names_stay_text_and_the_page_fits_a_phone(study, browser, show):
    set_screen(browser, 320, 640)
    show(load_model(study, "whole"))
    text = browser.find_element(By.TAG_NAME, "body").text
    assert '</script><img src=x onerror="document.title=1"> (mg/L)' in text and "<b>b</b>" in text
    assert all(words in text for words in ("Held-out AUC", "calibration", "training prevalence", "research only"))
    assert browser.find_elements(By.CSS_SELECTOR, "img, b") == []
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320


def test_a_pathway_asks_for_one_stage_at_a_time_and_goes_on_past_a_test(pathway, browser, show):
    show(pathway)
    age, troponin, ecg, scan = controls = browser.find_elements(By.CSS_SELECTOR, "input, select")

    def state():
        return browser.find_element(By.ID, "output-0").text, sum(control.is_displayed() for control in controls)

    assert state() == ("", 1)
    age.send_keys("62")
    assert state() == ("order troponin, ecg", 3)
    summary = browser.find_element(By.ID, "summary").get_attribute("textContent")
    assert "order troponin" in summary and "Zone" not in summary and "warning" not in summary
    Select(ecg).select_by_visible_text("flat")
    assert state() == ("order troponin", 3)
    not_available = troponin.find_element(By.XPATH, "../button")
    not_available.send_keys(Keys.ENTER)
    assert state() == ("order scan", 4)
    not_available.send_keys(Keys.ENTER)
    assert state() == ("order troponin", 3)
    not_available.send_keys(Keys.ENTER)
    scan.send_keys("0.1")
    assert state() == ("no further test on this pathway", 4)
    assert "troponin: not available" in browser.execute_script("return asNotes(assess())")

    # The results that are now past the stop stay in view, and say so.
    age.clear()
    age.send_keys("42")
    assert state() == ("no further test on this pathway", 3)
    assert browser.find_element(By.ID, "flag-3").text.startswith("Not used")


def test_a_zone_comes_with_what_became_of_its_held_out_patients(pathway, browser, show):
    calculator = show(pathway)
    rows = {row["zone"]: row for row in pathway.card.zones}
    for age, zone, errors in ((42, "rule out", "share_of_cases"), (78, "rule in", "share_of_controls")):
        result = enter(browser, calculator, {"age": age})
        assert f"\n{zone} (" in result and f"observed risk of {rows[zone]['risk']:.1%} (95% CI" in result
        assert f"was {1 - rows[zone][errors]:.1%} ({1 - rows[zone][f'{errors}_high']:.1%}–" in result
    assert "of patients were" not in enter(browser, calculator, {"age": 62})


def test_a_range_whose_ends_read_the_same_is_not_shown(study, browser, show):
    show(load_model(study, "whole"))
    script = "return rangeText({ range: arguments[0] }, (value) => value, '')"
    assert [browser.execute_script(script, ends) for ends in ([0.9995, 0.9999], [0.2, 0.4])] == ["", "20% to 40%"]
