// Shows the result of the `Calculator` of calculator.py, which the page holds as JSON, whenever a field changes.

const byId = (id) => document.getElementById(id);
const calculator = JSON.parse(byId("calculator").textContent);
const form = document.querySelector("form");
const controls = calculator.fields.map((_, index) => byId(`field-${index}`));

// Reading the form.

// "6,500" could have a thousands separator or a decimal comma.
const AMBIGUOUS_COMMA = /^[-+]?[1-9]\d{0,2},\d{3}$/;
const LIKE_A_NUMBER = /^[-+]?[\d.,]+(e[-+]?\d+)?$/i;

const NOT_AVAILABLE = "not available";
const NEEDED_NEXT = "needed next";

const isFilledIn = (control) => control.value.trim() !== "";

// A field's entry: its value, and what is wrong with it, if anything. A list's value is the position of its level.
function readEntry(control, index) {
  const text = control.value.normalize("NFKC").trim().replace("−", "-");
  if (text === "") return { value: NaN, fault: "" };
  if (calculator.fields[index].may_be_unavailable && text.toLowerCase() === NOT_AVAILABLE) {
    return { value: NaN, fault: "", isUnavailable: true };
  }

  const withPoint = text.replace(",", ".");
  if (AMBIGUOUS_COMMA.test(text)) {
    const withoutComma = text.replace(",", "");
    return { value: NaN, fault: `write ${withoutComma} or ${withPoint}` };
  }
  const value = Number(withPoint);
  if (LIKE_A_NUMBER.test(text) && Number.isFinite(value)) return { value, fault: "" };
  return { value: NaN, fault: "enter a number, or leave it empty" };
}

// What the patient gets.

// The entries that cannot be read, in the shape of remarks.
function faultsOf(entries) {
  const all = entries.map(({ fault }, index) => {
    return { label: calculator.fields[index].label, text: fault, fields: [index], withholds: true };
  });
  return all.filter((fault) => fault.text);
}

// `refusals` are the reasons to give no risk, and `flags` are warnings beside a risk. An untouched form has neither.
function assess() {
  const entries = controls.map(readEntry);
  const valueOf = calculate(calculator, entries);
  const isUntouched = controls.length > 0 && !controls.some(isFilledIn);
  const isAsked = calculator.is_asked.map((value) => valueOf(value) === 1);
  const faults = faultsOf(entries).filter((fault) => isAsked[fault.fields[0]]);
  let remarks = calculator.remarks.filter((remark) => valueOf(remark.applies) === 1);
  if (isUntouched || faults.length > 0) remarks = faults;
  const refusals = remarks.filter((remark) => remark.withholds);
  const flags = remarks.filter((remark) => !remark.withholds);
  return { valueOf, isAsked, refusals, flags, hasRisk: !isUntouched && refusals.length === 0 };
}

// The result in words.

// No risk is shown as 0% or 100%, and one near either end gets a decimal.
function asPercentage(risk) {
  if (risk < 0.001) return "under 0.1%";
  if (risk > 0.999) return "over 99.9%";
  const decimals = risk < 0.1 || risk > 0.99 ? 1 : 0;
  return `${(100 * risk).toFixed(decimals)}%`;
}

function outputText(output, valueOf) {
  const value = valueOf(output.value);
  const items = output.items.filter(([, applies]) => valueOf(applies) === 1).map(([name]) => name);
  if (items.length > 0) return `${output.levels[value]} ${items.join(", ")}`;
  if (Number.isNaN(value)) return output.is_note ? "" : "–";
  if (output.levels.length > 0) return output.levels[value];
  if (output.is_risk) return asPercentage(value);
  return String(value);
}

function rangeText(output, valueOf, reason = ", depending on what is missing") {
  if (!output.range) return "";
  const [low, high] = output.range.map(valueOf);
  if (!(low < high)) return "";
  const [from, to] = [low, high].map(asPercentage);
  return from === to ? "" : `${from} to ${to}${reason}`;
}

function outputLine(output, valueOf, reason) {
  const text = outputText(output, valueOf);
  if (output.is_note) return text;
  const range = rangeText(output, valueOf, reason);
  return range ? `${output.label}: ${text} (${range})` : `${output.label}: ${text}`;
}

// Remarks that say the same share a line.
function remarkLines(remarks) {
  const labels = new Map();
  for (const { label, text } of remarks) labels.set(text, [...(labels.get(text) ?? []), label]);
  return [...labels].map(([text, named]) => `${named.join(", ")}: ${text}`);
}

// A test that is needed next is marked at its field, and named in the next step.
const warningsOf = ({ flags }) => flags.filter((flag) => flag.text !== NEEDED_NEXT);

function entryLine(control, index) {
  const { label, unit, levels } = calculator.fields[index];
  if (!isFilledIn(control)) return `${label}: not entered`;
  if (readEntry(control, index).isUnavailable) return `${label}: ${NOT_AVAILABLE}`;
  if (levels.length > 0) return `${label}: ${control.selectedOptions[0].text}`;
  return `${label}: ${control.value.trim()} ${unit}`.trim();
}

const entryLines = ({ isAsked }) => controls.map(entryLine).filter((_, index) => isAsked[index]);

function statusLines({ refusals, hasRisk }) {
  if (hasRisk) return [];
  return refusals.length > 0 ? ["No risk is given.", ...remarkLines(refusals)] : ["Enter the patient’s values."];
}

// All that belongs in a patient's notes.
function asNotes(state) {
  const outputs = state.hasRisk ? calculator.outputs.map((output) => outputLine(output, state.valueOf)) : [];
  const paragraphs = [
    [document.title, ...statusLines(state), ...outputs, ...remarkLines(warningsOf(state))],
    entryLines(state),
    [...document.querySelectorAll(".copied")].map((element) => element.textContent),
  ];
  return paragraphs.map((lines) => lines.filter(Boolean).join("\n")).join("\n\n");
}

// Showing it.

function showLines(id, lines) {
  const items = lines.map((line) => Object.assign(document.createElement("li"), { textContent: line }));
  byId(id).replaceChildren(...items);
}

function markField(control, index, { isAsked, refusals, flags }) {
  control.closest(".field").hidden = !isAsked[index];
  const isAboutIt = (remark) => remark.fields.includes(index);
  const refusal = refusals.find(isAboutIt);
  const remark = refusal ?? flags.find(isAboutIt);
  const isOwn = remark?.label === calculator.fields[index].label;
  let note = "";
  if (remark) note = isOwn ? remark.text[0].toUpperCase() + remark.text.slice(1) : `${remark.label}: ${remark.text}`;
  byId(`flag-${index}`).textContent = note;
  const button = control.parentElement.querySelector("button");
  if (button) {
    button.setAttribute("aria-pressed", control.value === NOT_AVAILABLE);
    button.hidden = isFilledIn(control) && control.value !== NOT_AVAILABLE;
  }
  control.setAttribute("aria-invalid", refusal !== undefined);
  control.classList.toggle("flagged", remark !== undefined);
}

function showOutput(output, index, { valueOf, hasRisk }) {
  const element = byId(`output-${index}`);
  element.value = hasRisk ? valueOf(output.value) : "";
  element.textContent = hasRisk ? outputText(output, valueOf) : "";
  if (!output.range) return;
  [element.dataset.low, element.dataset.high] = hasRisk ? output.range.map(valueOf) : ["", ""];
  byId(`range-${index}`).textContent = hasRisk ? rangeText(output, valueOf) : "";
}

// The few lines that stay in view on a phone.
function summaryLines(state) {
  if (!state.hasRisk) return statusLines(state).slice(0, 2);
  const main = calculator.outputs.filter((output) => !output.is_note && !output.is_detail);
  const known = main.filter((output) => !Number.isNaN(state.valueOf(output.value)));
  const lines = known.map((output) => outputLine(output, state.valueOf, ""));
  const count = warningsOf(state).length;
  return count > 0 ? [...lines, count === 1 ? "1 warning" : `${count} warnings`] : lines;
}

function update() {
  const state = assess();
  controls.forEach((control, index) => markField(control, index, state));
  calculator.outputs.forEach((output, index) => showOutput(output, index, state));
  byId("outputs").hidden = !state.hasRisk;
  showLines("status", statusLines(state));
  showLines("flags", remarkLines(warningsOf(state)));
  showLines("summary", summaryLines(state));
  showLines("entries", entryLines(state));
  document.body.classList.toggle("refused", state.refusals.length > 0);
  // A field that takes the focus must not lie under the summary.
  document.documentElement.style.scrollPaddingTop = `${byId("summary").offsetHeight + 40}px`;
  byId("copy").textContent = "Copy";
  byId("notes").hidden = true;
}

// Where the browser denies the clipboard, the text is shown and selected instead.
async function copy() {
  const text = asNotes(assess());
  try {
    await navigator.clipboard.writeText(text);
    byId("copy").textContent = "Copied";
  } catch {
    Object.assign(byId("notes"), { value: text, hidden: false }).select();
  }
}

form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", (event) => event.preventDefault());
for (const button of form.querySelectorAll("button")) {
  button.addEventListener("click", () => {
    const control = controls[button.value];
    control.value = control.value === NOT_AVAILABLE ? "" : NOT_AVAILABLE;
    update();
  });
}
byId("copy").addEventListener("click", copy);
byId("clear").addEventListener("click", () => {
  form.reset();
  update();
  controls[0]?.focus();
});
update();
