"""A model of the columns as the data that `completion.js` draws from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gastudy.model.export.operations import Value
from gastudy.model.imputation.column_model import N_DRAWS, ColumnModel, fixed_percentiles
from gastudy.model.imputation.saved import marginal_to_dict


@dataclass(frozen=True)
class ImputationBlock:
    """Some columns, and for their latent columns: the mean, the inverse covariance, and the stratum of each draw."""

    columns: list[int]
    mean: list[float]
    precision: list[list[float]]
    strata: list[list[int]]


@dataclass(frozen=True)
class Imputation:
    """What completes a patient.

    Attributes
    ----------
    values : list of Value
        Each column's number or code, as entered.
    marginals : list of dict
        As in the model file.
    blocks : list of ImputationBlock
    percentiles, normal_scores : list of float
        Of each stratum.
    """

    values: list[Value]
    marginals: list[dict[str, object]]
    blocks: list[ImputationBlock]
    percentiles: list[float]
    normal_scores: list[float]


def imputation_of(model: ColumnModel, values: list[Value]) -> Imputation:
    """For a model of the columns that have these values."""
    strata = np.floor(fixed_percentiles(int(model.widths.sum())) * N_DRAWS).astype(int)  # (latent columns, draws)
    blocks = []
    for columns, normal in model.blocks:
        precision = np.linalg.inv(normal.covariance)
        own_strata = strata[model.latent_columns(columns)]
        blocks.append(ImputationBlock(columns.tolist(), normal.mean.tolist(), precision.tolist(), own_strata.tolist()))
    percentiles = (np.arange(N_DRAWS) + 0.5) / N_DRAWS
    marginals = [marginal_to_dict(marginal) for marginal in model.marginals]
    return Imputation(values, marginals, blocks, percentiles.tolist(), ndtri(percentiles).tolist())
