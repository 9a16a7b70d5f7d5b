"""Input reduction by sensitivity analysis (Anikin and Chapkin)."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.estimator import FeatureBlocks, Preset
from gastudy.learning.panels import Always
from gastudy.learning.sample import Sample
from gastudy.learning.selection.selector import Selection, Selector, panel_of
from gastudy.learning.selection.sensitivity.paths import bottom_up, top_down
from gastudy.learning.selection.sensitivity.stages import StageTrainer

# The published rule trains until every single row is fitted.
MAX_PAPER_ROWS = 5000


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
                settings[name] = getattr(self, name) or self.presets["paper"][name]
        return settings

    def _method(self, settings: dict[str, Any]) -> str:
        way = "adding the most" if settings["direction"] == "top_down" else "cutting the least"
        stop = "a tolerance on the training error" if settings["stop"] == "tolerance" else "inner validation"
        return f"stepwise {way} influential in a sensitivity analysis, stopped by {stop}"

    def idle_settings(self) -> dict[str, str]:
        settings, idle = self.settings(), {}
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
        by_tolerance = settings["stop"] == "tolerance"
        trainer = StageTrainer(sample if by_tolerance else sample.take(sample.search_rows(rng)), always, settings, rng)
        fewest, most = max(int(always.sum()), 1), settings["max_features"] or len(always)
        if settings["direction"] == "bottom_up":
            path = bottom_up(trainer, fewest, most, settings["cut"], settings["recovery"])
        else:
            path = top_down(trainer, fewest, most, settings["cut"])
        chosen = trainer.best([step.stage for step in path if step.stage.size <= most and step.candidate])

        is_kept = settings["n_features"] in (None, chosen.size)
        self.search_auc_ = chosen.inner_auc() if is_kept else None
        self.tables_["reduction"] = [
            {
                "step": number,
                "inputs": step.stage.size,
                "error": step.stage.error,
                "epochs": step.stage.epochs,
                "inner_loss": step.stage.inner_loss,
                "action": step.action,
                "features": panel_of(step.changed, sample),
                "chosen": is_kept and step.stage is chosen,
            }
            for number, step in enumerate(path)
        ]
        # A feature ranks by the smallest network that it was still in, and then by its sensitivity there.
        smallest, importances = np.full(len(always), np.inf), np.zeros(len(always))
        for stage in [
            *sorted((step.stage for step in path if step.stage.size > chosen.size), key=lambda stage: -stage.size),
            chosen,
        ]:
            smallest[stage.masks[-1]], importances[stage.masks[-1]] = stage.size, stage.importances[-1, stage.masks[-1]]
        ranking = np.lexsort((-trainer.alone[-1], -importances, smallest)).tolist()
        return Selection(ranking[: chosen.size], ranking, importances)
