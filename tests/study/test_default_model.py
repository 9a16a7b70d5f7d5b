"""The model that the verdict, `predict` and `export` are about."""

from gastudy import load_model
from gastudy.report.run import Run
from gastudy.report.sections.conclusions import unmeasured
from gastudy.report.sections.verdict import verdict
from gastudy.study.runfolder.folder import RunFolder
from tests.frames import rows_with


def test_a_model_that_ignores_the_budget_is_not_picked(run, config, patients, cli):
    models = {"dear": {"type": "logistic"}, "cheap": {"type": "score", "budget": 5, "generations": 0}}
    results = run(config(patients(150), data={"costs": {"a": 3, "b": 50}}, models=models))
    auc = rows_with(results.metrics, metric="auc").set_index("model")["value"]
    assert auc["dear"] > auc["cheap"]
    assert load_model(results.path).name == "cheap"
    shown = Run(RunFolder.open(results.path))
    assert next(verdict(shown)).text.startswith("cheap, the only model with a budget, has")
    assert "at a cost of 3: " in str(list(unmeasured(shown)))
    assert "--model chooses another: 'dear'" in " ".join(
        cli("export", results.path, "--as-is", "-o", "page.html").err.split()
    )
    assert "chooses another" not in cli("export", results.path, "--as-is", "-o", "dear.html", "--model", "dear").err
