"use strict";
// Evaluates the `Calculator` of calculator.py, which the page holds as JSON, whenever a field changes.

const byId = (id) => document.getElementById(id);
const calculator = JSON.parse(byId("calculator").textContent);
const form = document.querySelector("form");
const controls = calculator.fields.map((_, index) => byId(`field-${index}`));

// Calculating. NaN is a missing value.

// The operations of operations.py, apart from `input` and `fill`, which `evaluate` deals with.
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
  times: (left, right) => left * right,
  over: (left, right) => left / right,
  power: Math.pow,
  max: Math.max,
  min: Math.min,
  abs: Math.abs,
  sqrt: Math.sqrt,
  exp: Math.exp,
  ln: Math.log,
  log2: Math.log2,
  log10: Math.log10,
  tanh: Math.tanh,
  asinh: Math.asinh,
};

function evaluate(name, values, inputs) {
  if (name === "input") {
    const [fieldIndex] = values;
    return inputs[fieldIndex];
  }
  if (name === "fill") {
    const [value, replacement] = values;
    return Number.isNaN(value) ? replacement : value;
  }
  if (values.some(Number.isNaN)) return NaN;
  return OPERATIONS[name](...values);
}

// Runs every operation. Returns a function that gives the number for a constant, or for a reference to a result.
function calculate(inputs) {
  const results = [];
  const valueOf = (value) => (typeof value === "number" ? value : results[value.position]);
  for (const [name, references] of calculator.operations) {
    const result = evaluate(name, references.map(valueOf), inputs);
    results.push(Number.isFinite(result) ? result : NaN);
  }
  return valueOf;
}

// Reading the form.

// "6,500" could have a thousands separator or a decimal comma.
const AMBIGUOUS_COMMA = /^[-+]?[1-9]\d{0,2},\d{3}$/;
const LIKE_A_NUMBER = /^[-+]?[\d.,]+(e[-+]?\d+)?$/i;

const isFilledIn = (control) => control.value.trim() !== "";

// A field's entry: its value, and what is wrong with it, if anything. A list's value is the position of its level.
function readEntry(control) {
  const text = control.value.normalize("NFKC").trim().replace("−", "-");
  if (text === "") return { value: NaN, fault: "" };

  const withPoint = text.replace(",", ".");
  if (AMBIGUOUS_COMMA.test(text)) {
    const withoutComma = text.replace(",", "");
    return { value: NaN, fault: `Write ${withoutComma} or ${withPoint}.` };
  }
  const value = Number(withPoint);
  if (LIKE_A_NUMBER.test(text) && Number.isFinite(value)) return { value, fault: "" };
  return { value: NaN, fault: "Enter a number, or leave it empty." };
}

// Why no result can be shown yet, or "" if one can.
function reasonToWait(entries) {
  if (entries.some((entry) => entry.fault)) return "Correct the marked value.";
  if (controls.length > 0 && !controls.some(isFilledIn)) return "Enter the patient’s values.";
  return "";
}

// What to say of a column's value, or "" if nothing.
function flagText(check, value) {
  if (Number.isNaN(value)) return check.if_missing;
  if (!check.limits) return "";
  const [low, high] = check.limits;
  return value < low || value > high ? check.if_outside : "";
}

function findFlags(valueOf) {
  const flags = [];
  for (const check of calculator.checks) {
    const text = flagText(check, valueOf(check.value));
    if (text) flags.push({ name: check.name, label: check.label, text });
  }
  return flags;
}

// Showing the result.

// No risk is shown as 0% or 100%, and one near either end gets a decimal.
function asPercentage(risk) {
  if (risk < 0.001) return "under 0.1%";
  if (risk > 0.999) return "over 99.9%";
  const decimals = risk < 0.1 || risk > 0.99 ? 1 : 0;
  return `${(100 * risk).toFixed(decimals)}%`;
}

function outputText(output, value) {
  if (output.levels.length > 0) return output.levels[value];
  if (output.is_risk) return asPercentage(value);
  return String(value);
}

function showNoteUnderField(index, entry, flags) {
  const control = controls[index];
  const flag = flags.find((candidate) => candidate.name === calculator.fields[index].name);
  let note = "";
  if (entry.fault) {
    note = entry.fault;
  } else if (flag && isFilledIn(control)) {
    note = `This is ${flag.text}.`;
  }
  byId(`flag-${index}`).textContent = note;
  control.setAttribute("aria-invalid", entry.fault !== "");
}

function showResult(valueOf, flags) {
  byId("waiting").textContent = "";
  byId("outputs").hidden = false;
  calculator.outputs.forEach((output, index) => {
    const element = byId(`output-${index}`);
    const value = valueOf(output.value);
    element.value = value;
    element.textContent = outputText(output, value);
  });
  const items = flags.map((flag) => {
    const item = document.createElement("li");
    item.textContent = `${flag.label}: ${flag.text}`;
    return item;
  });
  byId("flags").replaceChildren(...items);
}

function withholdResult(reason) {
  byId("waiting").textContent = reason;
  byId("outputs").hidden = true;
  for (const element of byId("outputs").querySelectorAll("data")) {
    element.value = "";
    element.textContent = "";
  }
  byId("flags").replaceChildren();
}

function update() {
  const entries = controls.map(readEntry);
  const valueOf = calculate(entries.map((entry) => entry.value));
  const flags = findFlags(valueOf);
  entries.forEach((entry, index) => showNoteUnderField(index, entry, flags));

  const reason = reasonToWait(entries);
  if (reason) {
    withholdResult(reason);
  } else {
    showResult(valueOf, flags);
  }
}

form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  form.reset();
  update();
  form.elements[0].focus();
});
update();
