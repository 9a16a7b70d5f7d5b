"""What a missing value or an unseen level is taken to be: a random draw in training, else a typical value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.model.encoder import Category, Encoder, NumericFeature, labels_and_codes, numeric_matrix


@dataclass(frozen=True)
class MedianImputer:
    """A missing number takes the training median, and a missing or unseen level the commonest one."""

    training: Encoder

    def fill(self, features: pd.DataFrame) -> pd.DataFrame:
        """These rows with nothing left for the encoder to give NaN for."""
        changed: dict[str, np.ndarray | pd.Categorical] = {}
        names = list(self.training.numbers)
        values = numeric_matrix(features, names)
        is_missing = np.isnan(values)
        for column in np.flatnonzero(is_missing.any(axis=0)):
            number = self.training.numbers[names[column]]
            if not number.marks_missing:
                changed[names[column]] = np.where(is_missing[:, column], number.median, values[:, column])
        for name, category in self.training.categories.items():
            labels, codes = labels_and_codes(features[name])
            read_as = [label if label in category.levels else category.commonest for label in labels]
            if any(read_as[code] != labels[code] for code in np.unique(codes)):
                changed[name] = pd.Categorical(np.array(read_as, dtype=object)[codes])
        return _with_columns(features, pd.DataFrame(changed, features.index)) if changed else features

    def flags(self, features: pd.DataFrame) -> list[str]:
        """For each row, what is missing, unseen or outside the training range; empty if nothing is."""
        found: list[list[str]] = [[] for _ in range(len(features))]
        for name, feature in self.training.features.items():
            if isinstance(feature, NumericFeature):
                flags = _number_flags(features[name], feature)
            else:
                flags = _category_flags(features[name], feature)
            for row, flag in flags:
                found[row].append(f"{name}: {flag}")
        return ["; ".join(flags) for flags in found]


def imputed_for_training(rows: Cohort, encoder: Encoder, seed: int) -> Cohort:
    """Training rows with each missing value drawn from its column, but for those that the encoder marks."""
    features = rows.features
    incomplete = features.columns[features.isna().to_numpy().any(axis=0)]
    names = [name for name in incomplete if not encoder.features[name].marks_missing]
    if names:
        rng = np.random.default_rng(seed)
        levels = {name: _drawn_levels(features[name].array, rng) for name in names if name in encoder.categories}
        numeric = [name for name in names if name in encoder.numbers]
        numbers = pd.DataFrame(drawn_in(numeric_matrix(features, numeric), rng), features.index, numeric)
        features = _with_columns(features, pd.concat([numbers, pd.DataFrame(levels, features.index)], axis=1))
    return replace(rows, features=MedianImputer(encoder).fill(features))


def drawn_in(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """X with each NaN replaced by a draw from its column's other values. A column with no value gets zeros.

    One value for all would mark them, and a test that is ordered for the sick would predict by being there.
    """
    is_missing = np.isnan(X)
    if not is_missing.any():
        return X
    X = X.copy()
    for column in np.flatnonzero(is_missing.any(axis=0)):
        missing = is_missing[:, column]
        # Drawing without replacement, for as long as the values last, adds the least noise.
        X[missing, column] = np.resize(rng.permutation(X[~missing, column]), missing.sum())
    return X


def _drawn_levels(labels: pd.Categorical, rng: np.random.Generator) -> pd.Categorical:
    is_known = labels.codes >= 0
    if not is_known.any():
        return labels
    codes = drawn_in(np.where(is_known, labels.codes, np.nan)[:, None], rng)[:, 0]
    return pd.Categorical.from_codes(codes.astype(int), dtype=labels.dtype)


def _with_columns(features: pd.DataFrame, changed: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([features.drop(columns=changed.columns), changed], axis=1)[features.columns]


def _number_flags(column: pd.Series, number: NumericFeature) -> Iterator[tuple[int, str]]:
    values = column.to_numpy(dtype=float)
    for row in np.flatnonzero(np.isnan(values)):
        yield int(row), "missing" if number.marks_missing else f"missing, taken as {number.median:g}"
    for row in np.flatnonzero((values < number.low) | (values > number.high)):
        yield int(row), f"{values[row]:g} is outside the training range {number.low:g} to {number.high:g}"


def _category_flags(column: pd.Series, category: Category) -> Iterator[tuple[int, str]]:
    labels, codes = labels_and_codes(column)
    for row, code in enumerate(codes.tolist()):
        if code == 0:
            yield row, "missing" if category.marks_missing else f"missing, taken as {category.commonest}"
        elif labels[code] not in category.levels:
            yield row, f"'{labels[code]}' is unseen, taken as {category.commonest}"
