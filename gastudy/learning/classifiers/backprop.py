"""GA-BP (Feng and Wu 2018): a network of one tanh layer, started from evolved or random weights."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.batch import Batch, count_weights
from gastudy.learning.estimator import Classifier, FeatureBlocks, Population, Preset, SearchCurve
from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import arithmetic_crossover, non_uniform_mutation
from gastudy.learning.regularisation import PREDICTING_DECAYS, choose_decay, is_wide, on_axes, prior_variances
from gastudy.learning.sample import Sample
from gastudy.learning.trainers import CHEAP_STEP, Trainer, lm_step_cost, train
from gastudy.model.predictors import Network
from gastudy.model.scaling import PREPROCESSING_IN_WORDS, Rescale, network_inputs

MAX_WEIGHTS = 1_000_000
MAX_LM_STEP = 5e9
# Soft labels have lost most of their noise, so one decay suits them all, and a rough fit is as good as an exact one.
# A panel curve trains a network for every size, so the search for starting weights is also cut to a twentieth.
SOFT_DECAY, SOFT_TOLERANCE, SOFT_SEARCH = 0.5, 0.6, 0.05
TRAINED_BY = {
    "auto": "Levenberg–Marquardt (or resilient backpropagation where rows and weights were both many)",
    "lm": "Levenberg–Marquardt",
    "bayes": "Levenberg–Marquardt with Bayesian regularisation",
    "gd": "gradient descent with momentum",
    "rprop": "resilient backpropagation",
}


@dataclass(kw_only=True, eq=False, repr=False)
class BackpropClassifier(Classifier):
    """A network with one hidden layer of tanh units, for two or more classes or for several labels.

    Parameters
    ----------
    preset : {"tuned", "paper"}
        `tuned` minimises cross-entropy with weight decay, and its probabilities are calibrated. `paper` is the
        published network: inputs scaled to ±1, linear outputs, squared error and no regularisation.
    hidden : int, "mean" or "log"
        Hidden units: a number, (inputs + outputs) / 2, or ln(inputs) + 1.
    init : {"genetic", "random"}
        Start from the best of an evolved population, or from one Nguyen-Widrow draw.
    trainer : {"auto", "lm", "bayes", "gd", "rprop", "none"}
        Levenberg-Marquardt; the same with Bayesian regularisation; gradient descent with momentum; resilient
        backpropagation; or evolution alone. `auto` is `lm`, or `rprop` where rows and weights are both many.
    decay : float or "auto"
        Weight decay. `auto` chooses it on inner folds of the training rows.
    goal : float
        Stop at this training error: the mean squared error for `paper`, the mean cross-entropy for `tuned`.
    epochs : int
        Stop after this many steps of the trainer.
    learning_rate, momentum : float
        For `gd` only.
    population, generations : int
        Of the search for starting weights. With `generations=0`, it takes the best of the first generation. With
        `trainer="none"`, generations default to 300.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int
    """

    multi_label = True
    presets: ClassVar = {
        "tuned": {
            "hidden": 8,
            "init": "genetic",
            "trainer": "auto",
            "decay": "auto",
            "goal": 0.0,
            "epochs": 200,
            "generations": 20,
        },
        "paper": {
            "hidden": "mean",
            "init": "random",
            "trainer": "lm",
            "decay": 0.0,
            "goal": 1e-4,
            "epochs": 1000,
            "generations": 100,
        },
    }

    preset: Preset = "tuned"
    hidden: PositiveInt | Literal["mean", "log"] | None = None
    init: Literal["genetic", "random"] | None = None
    trainer: Trainer | None = None
    decay: NonNegativeFloat | Literal["auto"] | None = None
    goal: NonNegativeFloat | None = None
    epochs: PositiveInt | None = None
    learning_rate: PositiveFloat = 0.1
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    population: Population = 20
    generations: NonNegativeInt | None = None
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if settings["trainer"] == "none":
            if self.init == "random":
                raise InputError("`trainer: none` with `init: random` would learn nothing. Set `init: genetic`.")
            settings["init"] = "genetic"
            if self.generations is None:
                settings["generations"] = 300
        return settings

    def describe(self) -> str:
        settings = self.settings()
        published, trainer = self.preset == "paper", settings["trainer"]
        units = f"{settings['hidden']} " if isinstance(settings["hidden"], int) else ""
        scaling = "inputs scaled to ±1" if published else f"inputs {PREPROCESSING_IN_WORDS}"
        decay = {"auto": " with weight decay chosen on inner folds", 0: ""}.get(settings["decay"], " with weight decay")
        evolved = "weights evolved by a genetic algorithm" if settings["generations"] else "the best of random weights"
        start = evolved if settings["init"] == "genetic" else "random weights"
        return (
            f"a neural network with one hidden layer of {units}tanh units and {scaling}, which minimised "
            f"{'squared error' if published else 'cross-entropy'}{decay}, started from {start} and was "
            f"{'not trained further' if trainer == 'none' else f'trained by {TRAINED_BY[trainer]}'}"
        )

    def describe_on_soft_labels(self) -> str:
        learnt, settings = super().describe_on_soft_labels(), self.settings()
        is_fixed = learnt and settings["decay"] == "auto" and settings["trainer"] != "none"
        return f"{learnt}, with a fixed weight decay instead" if is_fixed else learnt

    def idle_settings(self) -> dict[str, str]:
        settings = self.settings()
        idle: dict[str, str] = {}
        if settings["trainer"] != "gd":
            idle |= dict.fromkeys(("learning_rate", "momentum"), "only `trainer: gd` uses it")
        if settings["trainer"] == "none":
            idle |= dict.fromkeys(("goal", "epochs"), "`trainer` is none")
        if settings["init"] == "random":
            idle |= dict.fromkeys(("population", "generations"), "`init` is random")
        return idle

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        hidden = _hidden_units(settings["hidden"], n_columns, n_outputs)
        n_weights = count_weights(n_columns, hidden, n_outputs)
        network = f"A {n_columns}-{hidden}-{n_outputs} network has {n_weights:,} weights"
        if n_weights > MAX_WEIGHTS:
            raise InputError(f"{network}, and the limit is {MAX_WEIGHTS:,}. Lower `hidden`, or select features first.")
        if settings["trainer"] in ("lm", "bayes") and lm_step_cost(n_rows * n_outputs, n_weights) > MAX_LM_STEP:
            raise InputError(
                f"{network}, too many for Levenberg-Marquardt on {n_rows:,} rows. "
                "Set `trainer: auto`, lower `hidden`, or use `preset: tuned`."
            )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        hidden = _hidden_units(settings["hidden"], sample.X.shape[1], sample.n_outputs)
        squared, decay = settings["preset"] == "paper", settings["decay"]
        scaled, rescale, asinh = network_inputs(sample.X, settings["preset"])
        searched = sample.search_rows(rng)
        is_soft = sample.outcome.soft is not None and settings["trainer"] != "none"
        if is_soft:
            settings = settings | {"generations": int(np.ceil(SOFT_SEARCH * settings["generations"]))}
        if decay == "auto" and is_soft:
            decay = SOFT_DECAY / sample.inverse_design_effect**0.5
        elif decay == "auto":
            decay = choose_decay(scaled[searched], sample.take(searched), hidden, rng, PREDICTING_DECAYS)
        if not squared:
            # With each input scaled by its prior's width, one decay serves for all the weights.
            gains = np.sqrt(prior_variances(scaled, sample)[0])
            scaled, rescale = scaled * gains, Rescale(rescale.centre, rescale.gain * gains)
        axes = None
        if not squared and is_wide(scaled):
            scaled, axes = on_axes(scaled)

        trainer, dtype = _solver(settings, sample.y_true.size, count_weights(scaled.shape[1], hidden, sample.n_outputs))
        dtype = np.float32 if is_soft else dtype
        batch = Batch.of(scaled, sample, hidden, squared=squared, dtype=dtype)
        if settings["init"] == "genetic":
            search = Batch.of(scaled[searched], sample.take(searched), hidden, squared=squared)
            evolution = _evolve_weights(search, decay * len(searched) / len(sample), settings, rng)
            genes: np.ndarray = evolution.best.astype(dtype)
            self.curves_.append(SearchCurve.of(evolution, "weights"))
        else:
            genes = batch.nguyen_widrow(1, rng)[0]

        self.layer_nodes_, self.stop_reason_ = (hidden, sample.n_outputs), "evolution ended"
        if trainer != "none":
            limits = {name: settings[name] for name in ("goal", "epochs", "learning_rate", "momentum")}
            training = train(batch, genes, trainer, decay=decay, tolerance=SOFT_TOLERANCE * is_soft, **limits)
            genes, self.stop_reason_ = training.weights, training.stop_reason
            self.curves_.append(SearchCurve("error", 1, training.errors))
        return batch.to_network(genes, rescale, asinh, axes)


def _hidden_units(rule: int | str, n_inputs: int, n_outputs: int) -> int:
    if isinstance(rule, int):
        return rule
    return (n_inputs + n_outputs + 1) // 2 if rule == "mean" else round(np.log(n_inputs)) + 1


def _solver(settings: dict[str, Any], n_residuals: int, n_weights: int) -> tuple[Trainer, type]:
    """The trainer, and its precision: single is nearly twice as fast, and enough unless LM must converge deeply."""
    trainer = settings["trainer"]
    if trainer == "auto":
        trainer = "lm" if lm_step_cost(n_residuals, n_weights) < CHEAP_STEP else "rprop"
    stops_early = trainer == "lm" and n_residuals < n_weights and settings["goal"] >= 1e-5
    return trainer, np.float32 if stops_early or trainer == "rprop" else np.float64


def _evolve_weights(batch: Batch, decay: float, settings: dict[str, Any], rng: np.random.Generator) -> Evolution:
    def inverse_error(genes: np.ndarray) -> np.ndarray:
        """1 / SSE for `paper`, and 1 / (twice the penalised loss) in general."""
        error = 2 * batch.row_losses(batch.activations(genes)).sum(axis=1)
        return 1 / (error + decay * (genes * genes) @ batch.decays[0] if decay else error)

    return evolve(
        batch.nguyen_widrow(settings["population"], rng),
        score=inverse_error,
        mate=arithmetic_crossover,
        mutate=partial(non_uniform_mutation, genes_each=round(batch.n_weights**0.5 / 2), reach=1.0),
        generations=settings["generations"],
        stall=max(settings["generations"] // 4, 10),
        rng=rng,
    )
