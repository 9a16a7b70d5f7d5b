"""Find the few clinical measurements that matter, evolve small neural classifiers, and test them honestly."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `gastudy --help` does not wait for scikit-learn.
_HOMES = {
    "BackpropClassifier": "learning.classifiers.backprop",
    "CommitteeClassifier": "learning.classifiers.committee",
    "HyperplaneClassifier": "learning.classifiers.hyperplane.classifier",
    "ScoreClassifier": "learning.classifiers.score.classifier",
    "DivergenceSelector": "learning.selection.divergence",
    "GeneticSelector": "learning.selection.genetic.selector",
    "SensitivitySelector": "learning.selection.sensitivity.selector",
    "InputError": "errors",
    "load_model": "study.runfolder.models",
    "resume_study": "api",
    "run_study": "api",
    "validate_model": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gastudy' has no attribute {name!r}")
    return getattr(import_module(f"gastudy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
