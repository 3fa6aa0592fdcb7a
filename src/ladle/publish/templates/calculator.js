"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const form = document.getElementById("case");
const inputs = model.fields.map((_, at) => document.getElementById(`field-${at}`));

// A cell on the scale of the conditions' limits, or NaN if it is empty.
function cell(field, input) {
  if (input.value === "") return NaN;
  const value = field.kind.startsWith("date") ? input.valueAsNumber / 1000 : Number(input.value);
  return field.gaps.includes(value) ? NaN : value;
}

function holds(condition, value) {
  if ("missing" in condition) return Number.isNaN(value) === condition.missing;
  if ("codes" in condition) return condition.codes.includes(value);
  return value >= (condition.low ?? -Infinity) && value <= (condition.high ?? Infinity);
}

function judge(cells) {
  const held = model.conditions.map((condition) => holds(condition, cells[condition.field]));
  let fired = [...model.rules.keys()].filter((at) => model.rules[at].conditions.every((c) => held[c]));
  let scores = [...model.start];
  if (model.vote === "first") {
    fired = fired.slice(0, 1);
    scores = fired.length ? model.rules[fired[0]].frequencies : scores;
  } else {
    for (const at of fired) scores[model.rules[at].class] += model.rules[at].units;
    scores = scores.map((score, k) => score / model.divisors[k]);
  }
  const top = Math.max(...scores);
  let winner = model.preference.find((k) => scores[k] === top);
  if (model.cut !== null) {
    const negative = 1 - model.positive;
    winner = scores[model.positive] - scores[negative] >= model.cut ? model.positive : negative;
  }
  const odds = scores.map((score) => (model.vote === "fitted" ? 2 ** ((score - top) / model.doubling) : top ? score : 1));
  const total = odds.reduce((sum, part) => sum + part);
  return { fired, scores, winner, chances: odds.map((part) => part / total) };
}

function say(id, text) {
  document.getElementById(id).textContent = text;
}

function update() {
  const titles = (chosen) => model.fields.filter((_, at) => chosen(inputs[at])).map((field) => field.title).join(", ");
  const unreadable = titles((input) => input.validity.badInput);
  const empty = titles((input) => input.value === "");
  const { fired, scores, winner, chances } = judge(model.fields.map((field, at) => cell(field, inputs[at])));
  // An untouched form must not read as a verdict.
  const blank = inputs.length > 0 && !unreadable && inputs.every((input) => input.value === "");
  const gaps = empty && !blank ? `Left empty, and taken as not known: ${empty}.` : "";
  document.getElementById("blank").hidden = !blank;
  document.getElementById("answer").hidden = blank || Boolean(unreadable);
  say("caution", unreadable ? `Cannot read: ${unreadable}.` : gaps);
  say("prediction", model.classes[winner]);
  model.classes.forEach((_, k) => {
    say(`score-${k}`, String(Number(scores[k].toFixed(6))));
    say(`chance-${k}`, `${(100 * chances[k]).toFixed(1)}%`);
  });
  const rows = [...document.querySelectorAll("#rules tbody tr")];
  const firing = new Set(unreadable || blank ? [] : fired);
  rows.forEach((row, at) => row.classList.toggle("fires", firing.has(at)));
  const items = fired.map((at) => {
    const [name, premise, label, weight] = [...rows[at].cells].map((part) => part.textContent.trim());
    return Object.assign(document.createElement("li"), { textContent: `${name}: ${premise} \u2192 ${label} ${weight}` });
  });
  document.getElementById("fired").replaceChildren(...items);
  document.getElementById("none-fired").hidden = items.length > 0;
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
