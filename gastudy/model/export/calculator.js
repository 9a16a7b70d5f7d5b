"use strict";
const calculator = JSON.parse(document.getElementById("calculator").textContent);
const form = document.querySelector("form");
const byId = (id) => document.getElementById(id);

// The operations of steps.py. NaN is a missing value.
const operations = {
  sum(total, ...terms) {
    for (let at = 0; at < terms.length; at += 2) total += terms[at] * terms[at + 1];
    return total;
  },
  pick: (place, ...choices) => choices[place],
  if: (condition, then, otherwise) => (condition ? then : otherwise),
  less: (a, b) => +(a < b),
  at_most: (a, b) => +(a <= b),
  equal: (a, b) => +(a === b),
  times: (a, b) => a * b,
  over: (a, b) => a / b,
  power: Math.pow, max: Math.max, min: Math.min, abs: Math.abs, sqrt: Math.sqrt,
  exp: Math.exp, ln: Math.log, log2: Math.log2, log10: Math.log10, tanh: Math.tanh, asinh: Math.asinh,
};

// Returns a function from a constant, or a reference to a step, to its value.
function calculate(inputs) {
  const results = [];
  const valueOf = (value) => (typeof value === "number" ? value : results[value.position]);
  for (const [operation, references] of calculator.steps) {
    const values = references.map(valueOf);
    let result = NaN;
    if (operation === "input") result = inputs[values[0]];
    else if (operation === "fill") result = Number.isNaN(values[0]) ? values[1] : values[0];
    else if (!values.some(Number.isNaN)) result = operations[operation](...values);
    results.push(Number.isFinite(result) ? result : NaN);
  }
  return valueOf;
}

function read(control) {
  const text = control.value.normalize("NFKC").trim().replace("−", "-");
  if (!text) return { value: NaN };
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) return { fault: `Write ${text.replace(",", "")} or ${text.replace(",", ".")}.` };
  const value = /^[-+]?[\d.,]+(e[-+]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
  return Number.isFinite(value) ? { value } : { fault: "Enter a number, or leave it empty." };
}

function percent(share) {
  if (share < 0.001 || share > 0.999) return share < 0.5 ? "under 0.1%" : "over 99.9%";
  return `${(100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0)}%`;
}

function update() {
  const controls = calculator.fields.map((_, at) => byId(`field-${at}`));
  const entries = controls.map(read);
  const isFaulty = entries.some((entry) => entry.fault);
  const isReady = !isFaulty && (!controls.length || controls.some((control) => control.value.trim()));
  const valueOf = calculate(entries.map((entry) => entry.value));
  const flags = calculator.checks.map((check) => {
    const value = valueOf(check.value);
    if (Number.isNaN(value)) return { ...check, text: check.if_missing };
    return { ...check, text: check.limits && (value < check.limits[0] || value > check.limits[1]) ? check.if_outside : "" };
  }).filter((flag) => flag.text);

  controls.forEach((control, at) => {
    const flag = control.value.trim() && flags.find((one) => one.name === calculator.fields[at].name);
    byId(`flag-${at}`).textContent = entries[at].fault || (flag ? `This is ${flag.text}.` : "");
    control.setAttribute("aria-invalid", Boolean(entries[at].fault));
  });
  byId("waiting").textContent = isReady ? "" : isFaulty ? "Correct the marked value." : "Enter the patient’s values.";
  byId("answers").hidden = !isReady;
  calculator.answers.forEach((answer, at) => {
    const [output, value] = [byId(`answer-${at}`), valueOf(answer.value)];
    output.value = isReady ? value : "";
    output.textContent = !isReady ? "" : answer.levels.length ? answer.levels[value] : answer.is_risk ? percent(value) : value;
  });
  byId("flags").replaceChildren(...(isReady ? flags : []).map((flag) =>
    Object.assign(document.createElement("li"), { textContent: `${flag.label}: ${flag.text}` })));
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
