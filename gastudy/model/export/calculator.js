// Runs the operations of operations.py. NaN is a missing value, and an array holds a value's draws.

// The operations that give a missing value if any argument is missing.
const OPERATIONS = {
  sum(constant, ...weightsAndValues) {
    let total = constant;
    for (let index = 0; index < weightsAndValues.length; index += 2) {
      total += weightsAndValues[index] * weightsAndValues[index + 1];
    }
    return total;
  },
  pick: (position, ...choices) => choices[position],
  if: (condition, then, otherwise) => (condition ? then : otherwise),
  less: (left, right) => (left < right ? 1 : 0),
  at_most: (left, right) => (left <= right ? 1 : 0),
  equal: (left, right) => (left === right ? 1 : 0),
  outside: (value, low, high) => (value < low || value > high ? 1 : 0),
  times: (left, right) => left * right,
  over: (left, right) => left / right,
  power: Math.pow,
  max: Math.max,
  min: Math.min,
  floor: Math.floor,
  abs: Math.abs,
  sqrt: Math.sqrt,
  exp: Math.exp,
  ln: Math.log,
  log2: Math.log2,
  log10: Math.log10,
  tanh: Math.tanh,
  asinh: Math.asinh,
};

// The operations that accept a missing value.
const OF_MISSING = {
  fill: (value, replacement) => (Number.isNaN(value) ? replacement : value),
  is_missing: (value) => (Number.isNaN(value) ? 1 : 0),
};

const rising = (draws) => [...draws].sort((left, right) => left - right);

// The operations that reduce a value's draws to one number. The range is the same as in `range_of_draws`.
const OF_DRAWS = {
  mean: (draws) => draws.reduce((total, value) => total + value) / draws.length,
  low: (draws) => rising(draws)[1],
  high: (draws) => rising(draws)[draws.length - 2],
};

function ofNumbers(name, values) {
  if (name in OF_MISSING) return OF_MISSING[name](...values);
  if (values.some(Number.isNaN)) return NaN;
  const result = OPERATIONS[name](...values);
  return Number.isFinite(result) ? result : NaN;
}

function evaluate(name, values) {
  const draws = values.find(Array.isArray);
  if (name in OF_DRAWS) return draws ? OF_DRAWS[name](draws) : values[0];
  if (!draws) return ofNumbers(name, values);
  return draws.map((_, draw) => ofNumbers(name, values.map((value) => (Array.isArray(value) ? value[draw] : value))));
}

// Runs every operation on the fields' entries.
// Returns a function that gives the number for a constant, or for a reference to a result.
function calculate(calculator, entries) {
  const results = [];
  const completions = [];
  const valueOf = (value) => (typeof value === "number" ? value : results[value.position]);

  function completed(value, model, column) {
    if (!Number.isNaN(value)) return value;
    const imputation = calculator.imputations[model];
    completions[model] ??= complete(imputation, imputation.values.map(valueOf));
    return completions[model][column];
  }

  for (const [name, references] of calculator.operations) {
    const values = references.map(valueOf);
    if (name === "input") {
      results.push(entries[values[0]].value);
    } else if (name === "unavailable") {
      results.push(entries[values[0]].isUnavailable ? 1 : 0);
    } else if (name === "completed") {
      results.push(completed(...values));
    } else {
      results.push(evaluate(name, values));
    }
  }
  return valueOf;
}
