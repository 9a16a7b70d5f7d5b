"""GA-BP (Feng and Wu 2018): a network of one tanh layer, started from evolved or random weights."""

import math
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.batch import Batch, count_weights
from gastudy.learning.classifiers.classifier import Classifier
from gastudy.learning.estimator import FeatureBlocks, Population, Preset, SearchCurve
from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import arithmetic_crossover, non_uniform_mutation
from gastudy.learning.regularisation import PREDICTING_DECAYS, choose_decay, is_wide, on_axes, prior_variances
from gastudy.learning.sample import Sample
from gastudy.learning.shrinkage import shrunken
from gastudy.learning.trainers import CHEAP_STEP, Trainer, lm_step_cost, train
from gastudy.model.predictors import Network
from gastudy.model.scaling import PREPROCESSING_IN_WORDS, Rescale, network_inputs

# A larger network, or a Levenberg-Marquardt step of more multiplications, would take too long or too much memory.
MAX_WEIGHTS = 1_000_000
MAX_LM_STEP = 5e9
# Single precision is nearly twice as fast, and lets Levenberg-Marquardt reach any goal down to this.
LOWEST_SINGLE_PRECISION_GOAL = 1e-5
# `hidden: auto` is this many units, or so many for each output if that is more. Too few units cannot keep all the
# classes apart.
FEWEST_UNITS = 8
UNITS_PER_OUTPUT = 2
# Decaying both layers toward 0 favours a network of low rank, which blurs many classes together however many units it
# has. So in a network that is widened for its outputs, each unit's weight to one of them decays toward this instead.
# Heuristic, set on simulated tables and scikit-learn's digits.
OWN_OUTPUT_WEIGHT = 2.0
# The decays for a widened network. Its output weights do not decay to 0, so shrinking it fully takes a stronger decay.
WIDENED_DECAYS = np.array([0.05, 0.2, 0.6, 2, 6, 20, 60, 200])
# With no trainer to follow it, the search has all the work to do.
GENERATIONS_WITHOUT_TRAINER = 300
# The search ends after a quarter of its generations without a gain, but not after fewer than this.
SHORTEST_STALL = 10
# Soft labels have lost most of their noise, so one decay suits them all, and a rough fit is as good as an exact one.
SOFT_DECAY = 0.5
SOFT_TOLERANCE = 0.6
# A panel curve trains a network on soft labels for every size, so by default each breeds for this share of generations.
SOFT_SEARCH_SHARE = 0.05

TRAINING_IN_WORDS = {
    "auto": "trained by Levenberg–Marquardt (or resilient backpropagation where rows and weights were both many)",
    "lm": "trained by Levenberg–Marquardt",
    "bayes": "trained by Levenberg–Marquardt with Bayesian regularisation",
    "gd": "trained by gradient descent with momentum",
    "rprop": "trained by resilient backpropagation",
    "none": "not trained further",
}


@dataclass(frozen=True)
class _BackpropSettings:
    """The parameters of a `BackpropClassifier`, checked, and with the preset's values filled in."""

    preset: Preset
    hidden: int | Literal["auto", "mean", "log"]
    init: Literal["genetic", "random"]
    trainer: Trainer
    decay: float | Literal["auto"]
    goal: float
    epochs: int
    learning_rate: float
    momentum: float
    population: int
    generations: int
    soft_generations: int

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Self:
        return cls(**{field.name: settings[field.name] for field in fields(cls)})

    def hidden_units(self, n_inputs: int, n_outputs: int) -> int:
        if self.hidden == "auto":
            return max(FEWEST_UNITS, UNITS_PER_OUTPUT * n_outputs)
        if self.hidden == "mean":
            return math.ceil((n_inputs + n_outputs) / 2)
        if self.hidden == "log":
            return round(math.log(n_inputs)) + 1
        return self.hidden

    def own_output_weight(self, n_outputs: int) -> float:
        """As `Batch.own_output_weight`. It is 0 unless `hidden: auto` widens a `tuned` network."""
        is_widened = self.hidden == "auto" and UNITS_PER_OUTPUT * n_outputs > FEWEST_UNITS
        return OWN_OUTPUT_WEIGHT if is_widened and self.preset == "tuned" else 0.0

    def fits_roughly(self, sample: Sample) -> bool:
        """Whether to use a fixed decay, a short search and early stopping. That takes soft labels and a trainer."""
        return sample.outcome.soft is not None and self.trainer != "none"


@dataclass(kw_only=True, eq=False, repr=False)
class BackpropClassifier(Classifier):
    """A network with one hidden layer of tanh units, for two or more classes or for several labels.

    Parameters
    ----------
    preset : {"tuned", "paper"}
        `tuned` minimises cross-entropy with weight decay, and its probabilities are calibrated. `paper` is the
        published network: inputs scaled to ±1, linear outputs, squared error and no regularisation.
    hidden : int, "auto", "mean" or "log"
        Hidden units. `auto` is 8, or two for each class or label where there are more than four; `mean` is
        (inputs + outputs) / 2; and `log` is ln(inputs) + 1.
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
    soft_generations : int
        In place of `generations` in a fit that learns the probabilities of the `tuned` genetic selection, as GA-BP's
        mostly do. By default a twentieth of `generations`, rounded up, and never more than all of them.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    References
    ----------
    Feng Y, Wu W. A fetal health diagnosis model based on the GA-BP algorithm (in Chinese). 2018. Article number
    2095-1302(2018)02-00-03.

    Hagan MT, Menhaj MB. Training feedforward networks with the Marquardt algorithm. IEEE Transactions on Neural
    Networks 1994;5(6):989–993.

    Nguyen D, Widrow B. Improving the learning speed of 2-layer neural networks by choosing initial values of the
    adaptive weights. International Joint Conference on Neural Networks 1990;3:21–26.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gastudy import BackpropClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BackpropClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.layer_nodes_  # hidden units and outputs
    (8, 3)
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    multi_label = True
    presets: ClassVar = {
        "tuned": {
            "hidden": "auto",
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
    hidden: PositiveInt | Literal["auto", "mean", "log"] | None = None
    init: Literal["genetic", "random"] | None = None
    trainer: Trainer | None = None
    decay: NonNegativeFloat | Literal["auto"] | None = None
    goal: NonNegativeFloat | None = None
    epochs: PositiveInt | None = None
    learning_rate: PositiveFloat = 0.1
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    population: Population = 20
    generations: NonNegativeInt | None = None
    soft_generations: NonNegativeInt | None = None
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if settings["trainer"] == "none":
            if self.init == "random":
                raise InputError("`trainer: none` with `init: random` would learn nothing. Set `init: genetic`.")
            settings["init"] = "genetic"
            if self.generations is None:
                settings["generations"] = GENERATIONS_WITHOUT_TRAINER
        if self.preset == "paper":
            settings["soft_generations"] = 0
        elif self.soft_generations is None:
            settings["soft_generations"] = math.ceil(SOFT_SEARCH_SHARE * settings["generations"])
        else:
            settings["soft_generations"] = min(settings["soft_generations"], settings["generations"])
        return settings

    def describe(self) -> str:
        options = _BackpropSettings.of(self.settings())
        scaling = "scaled to ±1" if options.preset == "paper" else PREPROCESSING_IN_WORDS
        return (
            f"a neural network with one hidden layer of {_units_in_words(options)} and inputs {scaling}. "
            f"It minimised {_objective_in_words(options)}. It started from "
            f"{_start_in_words(options, options.generations)}, and was {TRAINING_IN_WORDS[options.trainer]}"
        )

    def describe_on_soft_labels(self) -> str:
        options = _BackpropSettings.of(self.settings())
        learnt = super().describe_on_soft_labels()
        if not learnt or options.trainer == "none":
            return learnt
        decay = ", with a fixed weight decay instead" if options.decay == "auto" else ""
        start = _start_in_words(options, options.soft_generations)
        return (
            f"started from {start}, stopped training sooner, and {learnt}{decay}. Its log-odds were then "
            "rescaled by a calibration slope from inner cross-validation of the reference model and a forward "
            "selection, with a prior centred on 1"
        )

    def idle_settings(self) -> dict[str, str]:
        options = _BackpropSettings.of(self.settings())
        idle: dict[str, str] = {}
        if options.trainer != "gd":
            idle |= dict.fromkeys(("learning_rate", "momentum"), "only `trainer: gd` uses it")
        if options.preset == "paper":
            idle["soft_generations"] = "`preset: paper` always learns the labels"
        if options.trainer == "none":
            idle |= dict.fromkeys(("goal", "epochs", "soft_generations"), "`trainer` is none")
        if options.init == "random":
            idle |= dict.fromkeys(("population", "generations", "soft_generations"), "`init` is random")
        return idle

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        options = _BackpropSettings.of(settings)
        hidden = options.hidden_units(n_columns, n_outputs)
        n_weights = count_weights(n_columns, hidden, n_outputs)
        size = f"A {n_columns}-{hidden}-{n_outputs} network has {n_weights:,} weights"
        if n_weights > MAX_WEIGHTS:
            raise InputError(f"{size}, and the limit is {MAX_WEIGHTS:,}. Lower `hidden`, or select features first.")
        if options.trainer in ("lm", "bayes") and lm_step_cost(n_rows * n_outputs, n_weights) > MAX_LM_STEP:
            raise InputError(
                f"{size}, too many for Levenberg-Marquardt on {n_rows:,} rows. "
                "Set `trainer: auto`, lower `hidden`, or use `preset: tuned`."
            )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        options = _BackpropSettings.of(settings)
        is_paper = options.preset == "paper"
        is_rough = options.fits_roughly(sample)
        hidden = options.hidden_units(sample.X.shape[1], sample.n_outputs)
        self.layer_nodes_ = (hidden, sample.n_outputs)

        # Prepare the inputs, and choose the weight decay.
        scaled, rescale, asinh = network_inputs(sample.X, options.preset)
        search_rows = sample.search_rows(rng)
        decay = _weight_decay(options, scaled, sample, search_rows, hidden, rng)
        axes = None
        if not is_paper:
            # With each input scaled by its prior's standard deviation, one decay serves for all the weights.
            prior_widths = np.sqrt(prior_variances(scaled, sample)[0])
            scaled = scaled * prior_widths
            rescale = Rescale(rescale.centre, rescale.gain * prior_widths)
            if is_wide(scaled):
                scaled, axes = on_axes(scaled)

        n_residuals = sample.y_true.size
        n_weights = count_weights(scaled.shape[1], hidden, sample.n_outputs)
        trainer = _trainer(options, n_residuals, n_weights)
        dtype = np.float32 if is_rough else _precision(trainer, options.goal, n_residuals, n_weights)
        batch_of = partial(
            Batch.of, hidden=hidden, squared=is_paper, own_output_weight=options.own_output_weight(sample.n_outputs)
        )
        batch = batch_of(scaled, sample, dtype=dtype)

        # Find the starting weights.
        if options.init == "genetic":
            search_batch = batch_of(scaled[search_rows], sample.take(search_rows))
            # The loss is a sum over the rows, so on fewer rows the decay is less in proportion.
            search_decay = decay * len(search_rows) / len(sample)
            generations = options.soft_generations if is_rough else options.generations
            evolution = _evolve_weights(search_batch, search_decay, options.population, generations, rng)
            self.curves_.append(SearchCurve.of(evolution, "weights"))
            weights: np.ndarray = evolution.best.astype(dtype)
        else:
            weights = batch.nguyen_widrow(1, rng)[0]

        # Train from there.
        if trainer == "none":
            self.stop_reason_ = "evolution ended"
            return batch.to_network(weights, rescale, asinh, axes)
        training = train(
            batch,
            weights,
            trainer,
            decay=decay,
            goal=options.goal,
            epochs=options.epochs,
            learning_rate=options.learning_rate,
            momentum=options.momentum,
            tolerance=SOFT_TOLERANCE if is_rough else 0.0,
        )
        self.stop_reason_ = training.stop_reason
        self.curves_.append(SearchCurve("error", 1, training.errors))
        network = batch.to_network(training.weights, rescale, asinh, axes)
        return shrunken(network, sample) if is_rough else network


def _units_in_words(options: _BackpropSettings) -> str:
    if options.hidden == "auto":
        return f"{FEWEST_UNITS} tanh units (or {UNITS_PER_OUTPUT} for each output, if that was more)"
    if isinstance(options.hidden, int):
        return f"{options.hidden} tanh units"
    return "tanh units"


def _objective_in_words(options: _BackpropSettings) -> str:
    loss = "squared error" if options.preset == "paper" else "cross-entropy"
    if options.decay == "auto":
        return f"{loss} with weight decay chosen on inner folds"
    if options.decay > 0:
        return f"{loss} with weight decay"
    return loss


def _start_in_words(options: _BackpropSettings, generations: int) -> str:
    if options.init == "random":
        return "random weights"
    if generations == 0:
        return "the best of random weights"
    duration = "one generation" if generations == 1 else f"up to {generations} generations"
    return f"weights evolved by a genetic algorithm for {duration}"


def _weight_decay(
    options: _BackpropSettings,
    scaled: np.ndarray,
    sample: Sample,
    search_rows: np.ndarray,
    hidden: int,
    rng: np.random.Generator,
) -> float:
    if options.decay != "auto":
        return options.decay
    if options.fits_roughly(sample):
        # Repeated records overstate the evidence, and so call for more shrinkage.
        return SOFT_DECAY / sample.inverse_design_effect**0.5
    own_output_weight = options.own_output_weight(sample.n_outputs)
    candidates = WIDENED_DECAYS if own_output_weight else PREDICTING_DECAYS
    return choose_decay(scaled[search_rows], sample.take(search_rows), hidden, rng, candidates, own_output_weight)


def _trainer(options: _BackpropSettings, n_residuals: int, n_weights: int) -> Trainer:
    if options.trainer != "auto":
        return options.trainer
    return "lm" if lm_step_cost(n_residuals, n_weights) < CHEAP_STEP else "rprop"


def _precision(trainer: Trainer, goal: float, n_residuals: int, n_weights: int) -> type:
    """Single precision for Rprop, and for Levenberg-Marquardt where it will reach its goal before rounding matters."""
    can_interpolate = n_residuals < n_weights
    stops_early = trainer == "lm" and can_interpolate and goal >= LOWEST_SINGLE_PRECISION_GOAL
    return np.float32 if stops_early or trainer == "rprop" else np.float64


def _evolve_weights(
    batch: Batch, decay: float, population: int, generations: int, rng: np.random.Generator
) -> Evolution:
    """The genetic search for starting weights. A genome is all the weights of one network."""

    def inverse_error(genomes: np.ndarray) -> np.ndarray:
        """One over twice the penalised loss, which for `paper` is the published 1 / SSE."""
        error = 2 * batch.row_losses(batch.activations(genomes)).sum(axis=1)
        if decay > 0:
            deviations = batch.from_prior_mean(genomes)
            penalty = (decay * (deviations * deviations)) @ batch.decays[0]
            error = error + penalty
        return 1 / error

    mutations_per_genome = round(batch.n_weights**0.5 / 2)
    return evolve(
        batch.nguyen_widrow(population, rng),
        score=inverse_error,
        mate=arithmetic_crossover,
        mutate=partial(non_uniform_mutation, genes_each=mutations_per_genome, reach=1.0),
        generations=generations,
        stall=max(generations // 4, SHORTEST_STALL),
        rng=rng,
    )
