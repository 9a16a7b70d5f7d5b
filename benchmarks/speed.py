"""gastudy beside its peers on the same work, through the public APIs, on simulated tables."""

import random
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import product

import numpy as np
import pygad
import pygad.gann
import pygad.nn
import pyrenn
from deap import algorithms, base, creator, tools
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import minmax_scale, scale
from sklearn_genetic import GAFeatureSelectionCV

from benchmarks.planted import shifted
from benchmarks.timing import duration, median_seconds, print_table, seconds
from gastudy import BackpropClassifier, GeneticSelector, HyperplaneClassifier
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.mask_scores import HIDDEN, InnerNetworks
from gastudy.outcome.outcome import Outcome

# The work, the peer, our seconds, the peer's seconds, and what makes the work the same.
Row = tuple[str, str, float, float, str]
GOAL, POPULATION = 1e-4, 50


def paper_table() -> tuple[np.ndarray, np.ndarray]:
    X, y = shifted(100, 65, 8, 0.6, seed=0)
    return minmax_scale(X, (-1, 1)), y


def levenberg_marquardt() -> Iterator[Row]:
    X, y = paper_table()

    def lbfgs(seed: int, iterations: int) -> MLPRegressor:
        options = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "tol": 0, "random_state": seed}
        return MLPRegressor(hidden_layer_sizes=(33,), max_iter=iterations, **options).fit(X, y)

    def ours(seed: int) -> None:
        assert BackpropClassifier(preset="paper", random_state=seed).fit(X, y).curves_[0].best[-1] <= GOAL

    def ours_as_in_a_study(seed: int) -> None:
        """Unlike `fit`, this makes no model of the columns for missing values. Nor does the peer."""
        network = BackpropClassifier(preset="paper", random_state=seed)
        assert network.fit_imputed(X, Outcome(y[:, None]), np.arange(len(y))).curves_[0].best[-1] <= GOAL

    # The peer cannot stop at a goal, so it is told beforehand the fewest iterations that reach it.
    needed = [next(n for n in range(5, 999) if 2 * lbfgs(seed, n).loss_ <= GOAL) for seed in range(5)]

    def peer(seed: int) -> None:
        lbfgs(seed % 5, needed[seed % 5])

    mine, as_in_a_study, theirs = median_seconds([ours, ours_as_in_a_study, peer], rounds=300)
    work = "LM at its best, with fewer rows than weights: 65-33-1, 100 rows, to MSE 1e-4"
    yield work, "scikit-learn's L-BFGS MLP", mine, theirs, "the peer stops at the first iteration that reaches it"
    yield "the same, with no model for missing values", "the same", as_in_a_study, theirs, "the same"
    np.random.seed(0)
    with redirect_stdout(None):
        dense = seconds(lambda: pyrenn.train_LM(X.T, y, pyrenn.CreateNN([65, 33, 1]), k_max=1000, E_stop=GOAL * len(y)))
    yield "the same, with that model", "pyrenn", mine, dense, "the same goal"


def mask_scoring() -> Iterator[Row]:
    X, y = shifted(240, 40, 6, 0.6, seed=0)
    X, rng = scale(X), np.random.default_rng(0)
    sample = Sample(X, Outcome(y[:, None]), np.arange(len(y)), {str(column): [column] for column in range(40)})
    held_out, masks = sample.inner_folds(3, rng), rng.random((20, 40)) < 0.5
    folds, our_loss = (
        PredefinedSplit(held_out.argmax(axis=0)),
        InnerNetworks(X, sample, held_out, rng).losses(masks).mean(),
    )

    def loss(mlp: MLPClassifier) -> float:
        return -np.mean([cross_val_score(mlp, X[:, mask], y, cv=folds, scoring="neg_log_loss") for mask in masks])

    # The peer gets the fewest iterations at which some penalty matches our loss on the same masks and folds.
    mlps = (
        MLPClassifier((HIDDEN,), activation="tanh", solver="lbfgs", max_iter=iterations, alpha=alpha, random_state=0)
        for iterations, alpha in product((3, 5, 10, 20, 50, 200), (1e-4, 1, 5))
    )
    mlp = next(mlp for mlp in mlps if loss(mlp) <= our_loss + 0.005)

    def seconds_each() -> tuple[float, float]:
        ours = GeneticSelector(preset="paper", population=POPULATION, generations=10, random_state=0)
        peer = GAFeatureSelectionCV(mlp, cv=folds, scoring="neg_log_loss", generations=2, verbose=False, refit=False)
        mine, theirs = seconds(lambda: ours.fit(X, y)), seconds(lambda: peer.fit(X, y))
        return mine / ours.n_masks_scored_, theirs / len(peer.fitness_cache)

    mine, theirs = np.median([seconds_each() for _ in range(3)], axis=0)
    equal = f"validation loss {our_loss:.3f} against {loss(mlp):.3f} ({mlp.max_iter} L-BFGS iterations)"
    yield "scoring a mask by a network on 3 folds, 240 × 40", "sklearn-genetic-opt with that MLP", mine, theirs, equal


def weight_evolution() -> Iterator[Row]:
    X, y = paper_table()
    generations, n_weights = 40, 33 * 66 + 34
    inputs = np.c_[X, np.ones(len(X))].T.astype(np.float32)

    def ours(seed: int) -> None:
        # Four times as many generations are allowed, so that the stall stop cannot come before `generations`.
        model = BackpropClassifier(
            preset="paper", trainer="none", population=POPULATION, generations=4 * generations, random_state=seed
        )
        lengths.append(len(model.fit(X, y).curves_[0].best))

    def batched(search: pygad.GA, genes: np.ndarray, places: list[int]) -> np.ndarray:
        genes = np.asarray(genes, dtype=np.float32)
        hidden = np.tanh(genes[:, :-34].reshape(-1, 66) @ inputs).reshape(len(genes), 33, -1)
        outputs = (genes[:, None, -34:-1] @ hidden)[:, 0] + genes[:, -1:]
        return 1 / np.square(outputs - y).sum(axis=1)

    shared = {
        "num_parents_mating": POPULATION // 2,
        "keep_elitism": 2,
        "mutation_num_genes": 24,
        "suppress_warnings": True,
    }
    start = np.random.default_rng(0).uniform(-0.2, 0.2, (POPULATION, n_weights))

    def peer(seed: int) -> None:
        options = {"fitness_func": batched, "fitness_batch_size": POPULATION, "initial_population": start}
        pygad.GA(num_generations=generations, random_seed=seed, **options, **shared).run()

    lengths: list[int] = []
    mine, theirs = median_seconds([ours, peer], rounds=5)
    work, mine = "a generation of 50 weight vectors, 65-33-1, 100 rows", mine / np.median(lengths)
    yield work, "PyGAD with batched fitness", mine, theirs / (generations + 1), "24 genes mutated in each child"

    gann = pygad.gann.GANN(POPULATION, 65, 2, [33])
    networks = gann.population_networks

    def update(search: pygad.GA) -> None:
        gann.update_population_trained_weights(pygad.gann.population_as_matrices(networks, search.population))

    search = pygad.GA(
        num_generations=10,
        fitness_func=lambda search, genes, place: float(np.mean(pygad.nn.predict(networks[place], X) == y)),
        initial_population=pygad.gann.population_as_vectors(networks),
        on_generation=update,
        **shared,
    )
    yield work, "PyGAD's `gann`", mine, seconds(search.run) / 11, "its own networks"


def hyperplane_evolution() -> Iterator[Row]:
    X, y = shifted(300, 10, 4, 0.6, seed=0)
    inputs, generations = np.c_[scale(X), np.ones(len(X))], 100

    def purity(plane: list[float]) -> tuple[float]:
        counts = np.bincount(2 * (inputs @ plane >= 0) + y, minlength=4).reshape(2, 2)
        return (counts.max(axis=1).sum() / len(y),)

    creator.create("Purity", base.Fitness, weights=(1.0,))
    creator.create("Plane", np.ndarray, fitness=creator.Purity)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", purity)
    toolbox.register("mate", tools.cxBlend, alpha=0.1)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.3)
    toolbox.register("select", tools.selTournament, tournsize=3)
    reached: dict[str, list[float]] = {"ours": [], "peer": []}

    def peer(seed: int) -> None:
        random.seed(seed)
        start = [creator.Plane(genes) for genes in np.random.default_rng(seed).normal(size=(POPULATION, 11))]
        last, _ = algorithms.eaSimple(start, toolbox, cxpb=0.7, mutpb=0.3, ngen=generations, verbose=False)
        reached["peer"].append(max(plane.fitness.values[0] for plane in last))

    def ours(seed: int) -> None:
        model = HyperplaneClassifier(preset="paper", max_planes=1, generations=generations, random_state=seed)
        reached["ours"].append(model.fit(X, y).curves_[0].best[-1])

    mine, theirs = (total / (generations + 1) for total in median_seconds([ours, peer], rounds=15))
    equal = f"fitness reached {np.mean(reached['ours']):.3f} against {np.mean(reached['peer']):.3f}"
    yield "a generation of 50 hyperplanes, 300 × 10", "DEAP's `eaSimple` with numpy fitness", mine, theirs, equal


def main() -> None:
    contests = levenberg_marquardt, mask_scoring, weight_evolution, hyperplane_evolution
    rows = (
        (work, peer, duration(mine), duration(theirs), f"**{theirs / mine:,.1f}×**", equal)
        for contest in contests
        for work, peer, mine, theirs, equal in contest()
    )
    print_table("Speed beside peers", ("work", "peer", "gastudy", "the peer", "ratio", "equal work"), rows)
