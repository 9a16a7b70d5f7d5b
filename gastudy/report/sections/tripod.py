"""The TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378): the items that a run can answer, and the rest."""

import re
from collections.abc import Iterator

from gastudy.report.document import Block, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.sections import missing_values
from gastudy.report.sections.flow import cohorts
from gastudy.report.sections.methods import threshold_in_words
from gastudy.report.wording import counted, listed, sample_in_words, sentences
from gastudy.study.runfolder import tables

OF_DEVELOPMENT = ("7", "9a", "12a", "12b", "12c", "13")
FOR_THE_AUTHOR = (
    ("1, 2", "Title and abstract"),
    ("3a–c, 4", "Clinical context, intended users, known inequalities, objectives"),
    ("5a–b, 6a–c", "Data sources and dates, setting, eligibility, treatments"),
    ("8a–c", "How and when the outcome was assessed, by whom, and whether blind"),
    ("9b–c", "How and when the predictors were measured, and by whom"),
    ("10", "Sample size"),
    ("12d, 23b", "Differences between centres"),
    ("16, 20c", "Development against evaluation data"),
    ("17", "Ethical approval and consent"),
    ("18a–e", "Funding, conflicts of interest, protocol, registration, data sharing"),
    ("19", "Patient and public involvement"),
    ("25, 26", "Interpretation and limitations"),
    ("27b–c", "What users of the model must do and know; next steps"),
)


def checklist(run: Run) -> Iterator[Block]:
    """Two tables: answered here, and left to the author."""
    yield Paragraph(
        "Item numbers are those of the TRIPOD+AI statement (Collins et al., BMJ 2024;385:e078378). The answers cover "
        "only what gastudy did: add any cleaning or choice of columns made beforehand, and any other runs tried."
    )
    answers = [row for row in _answers(run) if not (run.is_frozen and row[0] in OF_DEVELOPMENT)]
    shown = {
        "10": len(run.frame(tables.SAMPLE_SIZE)) and f"Compared with Riley's criteria{see(table='sample_size')}.",
        "12d, 23b": len(run.frame(tables.CENTRES))
        and f"Pooled by random effects{see(table='centres', figure='centres')}.",
        "16, 20c": len(cohorts(run)) > 1 and f"The cohorts are side by side{see(table='cohort')}.",
    }
    answers += [(item, topic, str(shown[item])) for item, topic in FOR_THE_AUTHOR if shown.get(item)]
    answers.sort(key=lambda row: int(re.split(r"\D", row[0])[0]))
    left = [row for row in FOR_THE_AUTHOR if not shown.get(row[0])]
    yield Table("tripod", "TRIPOD+AI items that the run answers", ["Item", "Topic", "Answer"], answers)
    yield Table("tripod_author", "TRIPOD+AI items left for the author", ["Item", "Topic"], left)


def _answers(run: Run) -> list[tuple[str, str, str]]:
    subgroups, left_out = run.evaluation["subgroups"], run.data["left_out"]
    fixed_mix = run.evaluation.get("train_per_class")
    return [
        (
            "7",
            "Data preparation",
            "Columns were typed and screened for identifiers, constants and copies of the outcome, alike for all "
            f"patients; {counted(len(left_out), 'column')} left out (see Patients).",
        ),
        (
            "9a",
            "Choice of predictors",
            f"{counted(len(run.features), 'candidate')}; any selection ran inside each split.",
        ),
        ("11", "Missing data", missing_values.method(run)),
        ("12a", "Use of the data", f"Evaluation: {run.scheme['words']}. See Methods, Validation."),
        (
            "12b",
            "Handling of predictors",
            "Any rescaling or cutting of numbers was learnt on training rows; categories became indicators. The model "
            "files hold each transformation.",
        ),
        ("12c", "Model building", f"See Methods and the settings{see(table='settings')}."),
        (
            "12e",
            "Performance measures",
            "Discrimination, classification, calibration and net benefit.",
        ),
        ("12f, 24", "Model updating", "None: no model was recalibrated on its test rows."),
        (
            "12g",
            "Calculation of predictions",
            f"By the {'saved model' if run.is_frozen else 'models fitted on the training rows'}; see predictions.csv.",
        ),
        (
            "13",
            "Class imbalance",
            "Training rows were drawn in fixed numbers by class, with no recalibration afterwards."
            if fixed_mix
            else "No resampling or re-weighting by class.",
        ),
        (
            "14",
            "Fairness",
            f"Performance is given by {listed(run.labels(subgroups))}; the models were not adjusted."
            if subgroups
            else "Not examined." + " Set evaluation.subgroups to get performance by subgroup." * (not run.is_frozen),
        ),
        ("15", "Model output", sentences("A probability for each class.", threshold_in_words(run))),
        ("18f", "Code", f"gastudy {run.manifest['versions']['gastudy']} (MIT licence) with the run's config.yaml."),
        (
            "20a–b, 21",
            "Participants",
            f"{sample_in_words(run.external or run.data)}{see(table='cohort', figure='flow')}.",
        ),
        (
            "22",
            "Model specification",
            "The run's models folder has each whole model as JSON; gastudy predict applies it.",
        ),
        ("23a", "Performance", f"With 95% intervals{see(table='performance')}."),
        (
            "27a",
            "Poor or missing input",
            "gastudy predict fills in missing values, and flags them, unseen categories and values outside the "
            "training range.",
        ),
    ]
