"""A model of the columns as the data that `completion.js` draws from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gastudy.model.export.operations import Value
from gastudy.model.imputation.column_model import N_DRAWS, ColumnModel, fixed_percentiles
from gastudy.model.imputation.saved import marginal_to_dict


@dataclass(frozen=True)
class ImputationBlock:
    """Some columns and, for their latent columns, what `JointNormal.draw` works from and the stratum of each draw."""

    columns: list[int]
    mean: list[float]
    precision: list[list[float]]
    category_widths: list[int]
    level_offsets: list[float]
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
        latent_columns = model.latent_columns(columns)
        widths = model.category_widths[latent_columns]
        blocks.append(
            ImputationBlock(
                columns=columns.tolist(),
                mean=normal.mean.tolist(),
                precision=np.linalg.inv(normal.covariance).tolist(),
                category_widths=widths.tolist(),
                level_offsets=normal.level_offsets(widths).tolist(),
                strata=strata[latent_columns].tolist(),
            )
        )
    percentiles = (np.arange(N_DRAWS) + 0.5) / N_DRAWS
    marginals = [marginal_to_dict(marginal) for marginal in model.marginals]
    return Imputation(values, marginals, blocks, percentiles.tolist(), ndtri(percentiles).tolist())
