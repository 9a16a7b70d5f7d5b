"""The calculator, in a real browser."""

import os
import shutil

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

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
            ["" if pd.isna(row[one.name]) else str(row[one.name]) for one in fields] for _, row in case.new.iterrows()
        ]
        assert_as_predicted(case, *zip(*browser.execute_script(ENTER_PATIENTS, texts, is_text), strict=True))


def test_it_works_by_keyboard_and_gives_no_risk_for_a_doubtful_entry(study, browser, show):
    show(load_model(study, "whole"))

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()
        return browser.find_element(By.ID, "result").text

    assert "%" not in press(Keys.TAB)
    assert "%" in press("6") and "outside the training range" in press(Keys.ENTER)
    assert "%" not in press(",500") and browser.find_element(By.ID, "flag-0").text == "Write 6500 or 6.500"
    assert "%" in press(Keys.BACKSPACE) and "%" not in press("x")
    assert "Enter the patient" in press(
        Keys.TAB * (len(browser.find_elements(By.CSS_SELECTOR, "input, select")) + 1), Keys.ENTER
    )


def test_names_stay_text_and_the_page_fits_a_phone(study, browser, show):
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    )
    show(load_model(study, "whole"))
    text = browser.find_element(By.TAG_NAME, "body").text
    assert '</script><img src=x onerror="document.title=1"> (mg/L)' in text and "<b>b</b>" in text
    assert all(words in text for words in ("Held-out AUC", "calibration", "training prevalence", "research only"))
    assert browser.find_elements(By.CSS_SELECTOR, "img, b") == []
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320
