"""Find the few clinical measurements that matter, evolve small neural classifiers, and test them honestly."""

from importlib import import_module
from typing import TYPE_CHECKING

# The module of each public name. It is imported on first use, so that `gastudy --help` does not wait for scikit-learn.
_MODULE_OF = {
    "BackpropClassifier": "learning.classifiers.backprop",
    "CommitteeClassifier": "learning.classifiers.committee",
    "HyperplaneClassifier": "learning.classifiers.hyperplane.classifier",
    "PathwayClassifier": "learning.classifiers.pathway.classifier",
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

if TYPE_CHECKING:
    # The same names, for editors and type checkers, to which `X as X` marks a name as public.
    from gastudy.api import resume_study as resume_study
    from gastudy.api import run_study as run_study
    from gastudy.api import validate_model as validate_model
    from gastudy.errors import InputError as InputError
    from gastudy.learning.classifiers.backprop import BackpropClassifier as BackpropClassifier
    from gastudy.learning.classifiers.committee import CommitteeClassifier as CommitteeClassifier
    from gastudy.learning.classifiers.hyperplane.classifier import HyperplaneClassifier as HyperplaneClassifier
    from gastudy.learning.classifiers.pathway.classifier import PathwayClassifier as PathwayClassifier
    from gastudy.learning.classifiers.score.classifier import ScoreClassifier as ScoreClassifier
    from gastudy.learning.selection.divergence import DivergenceSelector as DivergenceSelector
    from gastudy.learning.selection.genetic.selector import GeneticSelector as GeneticSelector
    from gastudy.learning.selection.sensitivity.selector import SensitivitySelector as SensitivitySelector
    from gastudy.study.runfolder.models import load_model as load_model
else:
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'gastudy' has no attribute {name!r}")
        return getattr(import_module(f"gastudy.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
