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

// The vector that a lower triangular factor takes to `target`.
function solve(factor, target) {
  const solution = [];
  factor.forEach((row, index) => solution.push((target[index] - dot(solution, row)) / row[index]));
  return solution;
}

const unitVector = (length, place) => indices(length).map((index) => (index === place ? 1 : 0));

// The inverse of a positive definite matrix, computed from the inverse of its Cholesky factor.
function inverse(matrix) {
  const factor = cholesky(matrix);
  const columns = indices(matrix.length).map((place) => solve(factor, unitVector(matrix.length, place)));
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
  // With no indicator set, `findIndex` gives -1, and so the first level.
  if (kind === "levels") return values[latent.findIndex((indicator) => indicator > 0.5) + 1];
  const value = interpolate(latent[0], edges.flat(), values.flatMap((quantile) => [quantile, quantile]));
  if (decimals === null) return value;
  const scale = 10 ** decimals;
  return Math.floor(value * scale + 0.5) / scale;
}

// Draws a category's level at this percentile. Returns its innovations: the z for which means + factor · z equals the
// level's indicators.
function innovationsOfLevel(factor, means, offsets, percentile) {
  const byLevel = indices(means.length + 1).map((level) => {
    const indicators = unitVector(means.length, level - 1);
    return solve(factor, indicators.map((indicator, place) => indicator - means[place]));
  });
  const logOdds = byLevel.map((innovations, level) => [0, ...offsets][level] - dot(innovations, innovations) / 2);
  const odds = logOdds.map((value) => Math.exp(value - Math.max(...logOdds)));
  const total = odds.reduce((sum, value) => sum + value);
  let level = 0;
  let cumulative = odds[0] / total;
  while (level < means.length && cumulative < percentile) {
    level += 1;
    cumulative += odds[level] / total;
  }
  return byLevel[level];
}

// As `JointNormal.draw`: for each draw, the block's latent values with the missing ones drawn in turn.
function drawLatent(imputation, block, latent) {
  const missing = indices(latent.length).filter((index) => Number.isNaN(latent[index]));
  const deviations = latent.map((value, index) => (Number.isNaN(value) ? 0 : value - block.mean[index]));
  const pull = missing.map((index) => dot(deviations, block.precision[index]));
  const covariance = inverse(missing.map((row) => missing.map((column) => block.precision[row][column])));
  const means = missing.map((index, slot) => block.mean[index] - dot(covariance[slot], pull));
  const factor = cholesky(covariance);

  return imputation.percentiles.map((_, draw) => {
    const innovations = [];
    while (innovations.length < missing.length) {
      const slot = innovations.length;
      const index = missing[slot];
      const stratum = block.strata[index][draw];
      const width = block.category_widths[index];
      if (width === 0) {
        innovations.push(imputation.normal_scores[stratum]);
        continue;
      }
      const ownRows = factor.slice(slot, slot + width);
      const ownMeans = ownRows.map((row, place) => means[slot + place] + dot(innovations, row));
      const ownFactor = ownRows.map((row) => row.slice(slot));
      const offsets = block.level_offsets.slice(index, index + width);
      innovations.push(...innovationsOfLevel(ownFactor, ownMeans, offsets, imputation.percentiles[stratum]));
    }
    const drawn = [...latent];
    missing.forEach((index, slot) => {
      drawn[index] = means[slot] + dot(factor[slot], innovations);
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
    const draws = drawLatent(imputation, block, byColumn.flat());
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
