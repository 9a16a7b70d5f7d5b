"""Input reduction by sensitivity analysis (Anikin and Chapkin)."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypedDict

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.estimator import FeatureBlocks, Preset
from gastudy.learning.panels import Always
from gastudy.learning.sample import Sample
from gastudy.learning.selection.selector import Selection, Selector, feature_names
from gastudy.learning.selection.sensitivity.paths import ReductionStep, bottom_up, top_down
from gastudy.learning.selection.sensitivity.stages import ALL_ROWS, ReductionStage, StageSettings, StageTrainer

# The published rule trains until every single row is fitted.
MAX_PAPER_ROWS = 5000


class ReductionRow(TypedDict):
    """A row of `tables_["reduction"]`: one step, the `features` that it cut or added, and the network that it left."""

    step: int
    inputs: int
    error: float
    epochs: int
    inner_loss: float | None
    action: str
    features: tuple[str, ...]
    chosen: bool


@dataclass(kw_only=True, eq=False, repr=False)
class SensitivitySelector(Selector):
    """Trains a network, drops the inputs that move its outputs least, trains a new one, and so on.

    Parameters
    ----------
    preset : {"tuned", "paper"}
        `tuned` uses networks with weight decay and stops by inner validation. `paper` uses unregularised networks and
        stops by tolerance; it takes at most 5,000 rows.
    direction : {"bottom_up", "top_down"}
        Cut the least significant inputs from all of them, or add to the most significant ones.
    recovery : {"halve", "restore"}
        After a cut that went too far: step back and cut half as many, or train on the cut inputs alone and bring back
        their most significant.
    stop : {"validation", "tolerance"}
        Keep the size with the lowest inner-validation loss, with the cuts rerun inside each fold; or the fewest inputs
        that bring every training output within `tolerance` of its target.
    tolerance : float
        Where even all the inputs cannot reach it, the error that they do reach is required instead.
    cut : float
        The share of the inputs that one step cuts.
    shift : float
        Each input is shifted by this share of its training range.
    hidden, epochs : int
        Of the networks that are trained on the way.
    max_features : int
        Reduction goes on at least until this few are left.
    n_features : int
        Keep exactly this many, the most significant: that point of the panel curve.
    always : list of str or int
        Features that are never cut.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    References
    ----------
    Anikin AV and Chapkin VV, in Russian, on the significance of a neural network's inputs in gallstone disease.

    Examples
    --------
    The outcome of these simulated patients depends on two of their eight measurements.

    >>> import numpy as np
    >>> from gastudy import SensitivitySelector
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> y = X[:, 2] + X[:, 5] > 0
    >>> selector = SensitivitySelector(random_state=0).fit(X, y)
    >>> sorted(selector.selected_)
    ['x2', 'x5']
    >>> selector.transform(X).shape
    (200, 2)
    """

    presets: ClassVar = {
        "tuned": {"stop": "validation", "hidden": 6, "epochs": 40},
        "paper": {"stop": "tolerance", "hidden": 16, "epochs": 500},
    }

    preset: Preset = "tuned"
    direction: Literal["bottom_up", "top_down"] = "bottom_up"
    recovery: Literal["halve", "restore"] = "halve"
    stop: Literal["validation", "tolerance"] | None = None
    tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.25
    cut: Annotated[float, Field(gt=0, lt=1)] = 0.35
    shift: PositiveFloat = 0.1
    hidden: PositiveInt | None = None
    epochs: PositiveInt | None = None
    max_features: PositiveInt | None = None
    n_features: PositiveInt | None = None
    always: Always = ()
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if settings["stop"] == "tolerance":
            # Only networks that are free to fit every row can meet a tolerance.
            for name in ("hidden", "epochs"):
                given = getattr(self, name)
                settings[name] = self.presets["paper"][name] if given is None else given
        return settings

    def _method(self, settings: dict[str, Any]) -> str:
        way = "addition of the most" if settings["direction"] == "top_down" else "removal of the least"
        stop = "a tolerance on the training error" if settings["stop"] == "tolerance" else "inner validation"
        return f"stepwise {way} influential in a sensitivity analysis, stopped by {stop}"

    def idle_settings(self) -> dict[str, str]:
        settings = self.settings()
        idle = {}
        if settings["stop"] == "validation":
            idle["tolerance"] = "`stop` is validation"
        if settings["direction"] == "top_down":
            idle["recovery"] = "`direction` is top_down"
        return idle

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        if settings["stop"] == "tolerance" and n_rows > MAX_PAPER_ROWS:
            raise InputError(
                f"Reduction to a tolerance takes at most {MAX_PAPER_ROWS:,} training rows, not {n_rows:,}. "
                "Use `preset: tuned`."
            )

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        stage_settings = StageSettings(
            preset=settings["preset"],
            stop=settings["stop"],
            tolerance=settings["tolerance"],
            shift=settings["shift"],
            hidden=settings["hidden"],
            epochs=settings["epochs"],
        )
        # A tolerance is a promise about every training row, so it takes no subsample.
        searched = sample if settings["stop"] == "tolerance" else sample.take(sample.search_rows(rng))
        trainer = StageTrainer(searched, always, stage_settings, rng)

        fewest = max(int(always.sum()), 1)
        most = settings["max_features"] or len(always)
        if settings["direction"] == "bottom_up":
            steps = bottom_up(trainer, fewest, most, settings["cut"], settings["recovery"])
        else:
            steps = top_down(trainer, fewest, most, settings["cut"])
        best = trainer.best([step.stage for step in steps if step.may_be_kept and step.stage.size <= most])

        # `n_features` may overrule the search with a size at which it kept no stage.
        kept = best if settings["n_features"] in (None, best.size) else None
        self.search_auc_ = None if kept is None else kept.inner_auc()
        self.tables_["reduction"] = _reduction_table(steps, kept, sample)
        return _selection(best, [step.stage for step in steps], trainer)


def _reduction_table(steps: list[ReductionStep], kept: ReductionStage | None, sample: Sample) -> list[ReductionRow]:
    return [
        ReductionRow(
            step=number,
            inputs=step.stage.size,
            error=step.stage.error,
            epochs=step.stage.epochs,
            inner_loss=step.stage.inner_loss,
            action=step.action,
            features=feature_names(step.changed, sample),
            chosen=step.stage is kept,
        )
        for number, step in enumerate(steps)
    ]


def _selection(best: ReductionStage, stages: list[ReductionStage], trainer: StageTrainer) -> Selection:
    """The features of the `best` stage, and a ranking of them all.

    A feature that survived to a smaller stage ranks higher, with `best` as the smallest stage that counts. Ties go by
    the feature's sensitivity in that stage, and then by its univariate association with the outcome.
    """
    larger = [stage for stage in stages if stage.size > best.size]
    larger.sort(key=lambda stage: -stage.size)
    smallest_size = np.full(len(best.mask), np.inf)
    importances = np.zeros(len(best.mask))
    for stage in [*larger, best]:
        smallest_size[stage.mask] = stage.size
        importances[stage.mask] = stage.importances[ALL_ROWS, stage.mask]
    # lexsort sorts by its last key first.
    ranking = np.lexsort((-trainer.univariate_relevance[ALL_ROWS], -importances, smallest_size)).tolist()
    return Selection(chosen=ranking[: best.size], ranking=ranking, importances=importances)
