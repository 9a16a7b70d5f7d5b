"use strict";
// The twin of `ColumnModel.completions`, for one patient. Its data are the `Imputation` of completion.py.

const indices = (count) => [...Array(count).keys()];
const dot = (left, right) => left.reduce((total, value, index) => total + value * right[index], 0);

// As numpy's `interp`: straight lines between the points, and level beyond them.
function interpolate(x, xs, ys) {
  const next = xs.findIndex((edge) => edge > x);
  if (next === 0) return ys[0];
  if (next === -1) return ys[ys.length - 1];
  const slope = (ys[next] - ys[next - 1]) / (xs[next] - xs[next - 1]);
  return slope * (x - xs[next - 1]) + ys[next - 1];
}

// The lower triangular factor of a positive definite matrix. Row k has k + 1 entries.
function cholesky(matrix) {
  const factor = [];
  for (const entries of matrix) {
    const row = [];
    factor.forEach((above, column) => row.push((entries[column] - dot(row, above)) / above[column]));
    row.push(Math.sqrt(entries[row.length] - dot(row, row)));
    factor.push(row);
  }
  return factor;
}

// Of a positive definite matrix, by way of the inverse of its Cholesky factor.
function inverse(matrix) {
  const factor = cholesky(matrix);
  const columns = indices(matrix.length).map((unit) => {
    const solution = [];
    factor.forEach((row, index) => solution.push(((index === unit ? 1 : 0) - dot(solution, row)) / row[index]));
    return solution;
  });
  return columns.map((left) => columns.map((right) => dot(left, right)));
}

// A column's latent values: an indicator for each level but the first, or else one normal score.
function toLatent(marginal, value) {
  const { kind, values, scores } = marginal;
  if (kind === "number") return [Number.isNaN(value) ? NaN : interpolate(value, values, scores)];
  const later = values.slice(1);
  if (Number.isNaN(value)) return later.map(() => NaN);
  const place = later.filter((upper, index) => (values[index] + upper) / 2 < value).length;
  return later.map((_, index) => (index + 1 === place ? 1 : 0));
}

function fromLatent(marginal, latent) {
  const { kind, values, edges, decimals } = marginal;
  if (kind === "levels") return values[latent.indexOf(1) + 1];
  const value = interpolate(latent[0], edges.flat(), values.flatMap((quantile) => [quantile, quantile]));
  if (decimals === null) return value;
  const scale = 10 ** decimals;
  return Math.floor(value * scale + 0.5) / scale;
}

// As `JointNormal.draw`: for each draw, the block's latent values with the missing ones drawn in turn.
function drawLatent(imputation, block, latent, isIndicator) {
  const missing = indices(latent.length).filter((index) => Number.isNaN(latent[index]));
  const deviations = latent.map((value, index) => (Number.isNaN(value) ? 0 : value - block.mean[index]));
  const pull = missing.map((index) => dot(deviations, block.precision[index]));
  const covariance = inverse(missing.map((row) => missing.map((column) => block.precision[row][column])));
  const means = missing.map((index, slot) => block.mean[index] - dot(covariance[slot], pull));
  const factor = cholesky(covariance);

  return imputation.percentiles.map((_, draw) => {
    const drawn = [...latent];
    const surprises = [];
    missing.forEach((index, slot) => {
      const stratum = block.strata[index][draw];
      const mean = means[slot] + dot(surprises, factor[slot]);
      const deviation = factor[slot][slot];
      if (isIndicator[index]) {
        drawn[index] = imputation.percentiles[stratum] > 1 - mean ? 1 : 0;
      } else {
        drawn[index] = mean + deviation * imputation.normal_scores[stratum];
      }
      surprises.push((drawn[index] - mean) / deviation);
    });
    return drawn;
  });
}

// The columns' values, with a list of draws in place of each that is missing.
function complete(imputation, values) {
  const completed = [...values];
  for (const block of imputation.blocks) {
    const marginals = block.columns.map((column) => imputation.marginals[column]);
    const byColumn = block.columns.map((column, place) => toLatent(marginals[place], values[column]));
    const isIndicator = byColumn.flatMap((latent, place) => latent.map(() => marginals[place].kind === "levels"));
    const draws = drawLatent(imputation, block, byColumn.flat(), isIndicator);
    let start = 0;
    block.columns.forEach((column, place) => {
      const end = start + byColumn[place].length;
      if (Number.isNaN(values[column])) {
        completed[column] = draws.map((drawn) => fromLatent(marginals[place], drawn.slice(start, end)));
      }
      start = end;
    });
  }
  return completed;
}
