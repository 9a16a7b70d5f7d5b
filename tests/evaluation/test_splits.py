import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gastudy.evaluation import splits

quick = settings(derandomize=True, deadline=None, max_examples=40)


@st.composite
def cohorts(draw):
    """Labels by patient, at least five patients a class, and one to four records a patient."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    labels = np.concatenate([np.full(draw(st.integers(5, 30)), code) for code in range(draw(st.integers(2, 4)))])
    groups = rng.permutation(np.repeat(np.arange(len(labels)), rng.integers(1, draw(st.integers(2, 5)), len(labels))))
    return labels[groups][:, None], groups * 7, rng


@quick
@given(cohorts())
def test_folds_test_each_row_once_keep_groups_whole_and_share_out_each_class(cohort):
    y, groups, rng = cohort
    folds = splits.cross_validation(y, groups, 5, rng)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    assert all(not set(groups[train]) & set(groups[test]) for train, test in folds)
    patients = np.array([splits.groups_per_class(y[test, 0], groups[test], y.max() + 1) for _, test in folds])
    assert np.ptp(patients, axis=0).max() <= 1


@quick
@given(cohorts())
def test_holdout_and_inner_splits_keep_groups_whole(cohort):
    y, groups, rng = cohort
    quota = [4] * (y.max() + 1)
    holdouts = [splits.holdout(y, groups, rng, test_size=0.3), splits.holdout(y, groups, rng, train_per_class=quota)]
    for train, test in holdouts + splits.inner_splits(y, groups, 3, rng):
        assert len(train) + len(test) == len(y)
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train, 0]) == set(y[:, 0])


@quick
@given(cohorts())
def test_bootstrap_draws_whole_groups_and_keeps_each_class_its_patients(cohort):
    y, groups, rng = cohort
    draws = np.bincount(splits.bootstrap(y, groups, rng), minlength=len(y))
    _, first_rows, group = np.unique(groups, return_index=True, return_inverse=True)
    assert (draws == draws[first_rows][group]).all()
    assert (np.bincount(y[first_rows, 0], draws[first_rows]) == np.bincount(y[first_rows, 0])).all()


@quick
@given(cohorts())
def test_shuffled_labels_stay_one_to_a_patient(cohort):
    y, groups, rng = cohort
    shuffled, n_classes = splits.permute_labels(y, groups, rng), y.max() + 1
    before, after = (splits.groups_per_class(labels[:, 0], groups, n_classes) for labels in (y, shuffled))
    assert (before == after).all()


def test_labels_that_vary_within_groups_move_as_whole_sets():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), [2, 3] * 20)
    y = rng.integers(2, size=(100, 1))
    shuffled = splits.permute_labels(y, groups, rng)
    sets = [sorted(tuple(sorted(labels[groups == group, 0])) for group in range(40)) for labels in (y, shuffled)]
    assert sets[0] == sets[1]
    assert (shuffled != y).any()


def test_the_papers_counts_are_exact_without_groups():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [30, 13])[:, None]
    train, test = splits.holdout(y, np.arange(43), rng, train_per_class=[7, 7])
    assert (np.bincount(y[train, 0]).tolist(), np.bincount(y[test, 0]).tolist()) == ([7, 7], [23, 6])
    assert len(splits.holdout(np.arange(569)[:, None] % 2, np.arange(569), rng, test_size=69)[1]) == 69


def test_a_class_of_one_costs_an_inner_fold_and_no_crash():
    y = np.array([[0]] * 11 + [[1]])
    folds = splits.inner_splits(y, np.arange(12), 4, np.random.default_rng(0))
    assert len(folds) == 3
    assert all(11 in train for train, _ in folds)
    assert splits.inner_splits(y[-2:], np.arange(2), 4, np.random.default_rng(0)) == []


def test_a_subsample_keeps_the_class_mix_and_the_rarest_class():
    y = np.repeat([0, 1, 2], [9000, 999, 1])[:, None]
    counts = np.bincount(y[splits.subsample(y, 1000, np.random.default_rng(0)), 0])
    assert np.abs(counts - [900, 100, 1]).max() <= 1
    assert counts[2] == 1


def test_seeds_differ_by_every_part():
    parts = [(0, "a", 1), (1, "a", 1), (0, "b", 1), (0, "a", 2), (0, "a1")]
    assert len({splits.derive_seed(*part) for part in parts}) == len(parts)
