const model = JSON.parse(document.getElementById("model").textContent);
const form = document.getElementById("case");
const inputs = model.fields.map((_, at) => document.getElementById(`field-${at}`));

// A cell on the scale of the conditions' limits, or NaN if it is empty.
function cell(field, input) {
  if (input.value === "") return NaN;
  const value = field.kind.startsWith("date") ? input.valueAsNumber / 1000 : Number(input.value);
  return field.gaps.includes(value) ? NaN : value;
}

const SIGNS = { ">=": (a, b) => a >= b, ">": (a, b) => a > b, "<=": (a, b) => a <= b, "<": (a, b) => a < b };

function holds(test, value) {
  if (Number.isNaN(value)) return test.blank;
  if (test.ends.length) return test.ends.every(([sign, end]) => SIGNS[sign](value, end));
  return test.listed.includes(value) !== test.negated;
}

function judge(cells) {
  const passes = (test) => holds(test, cells[test.field]);
  const firing = [...model.terms.keys()].filter((at) => model.terms[at].tests.every(passes));
  // How many times a rule's points count if it fires.
  const levels = model.terms.map(({ steps }) => steps.filter(passes).length || 1);
  const fired = firing.filter((at, n) => !model.first_only || !n || model.terms[firing[n - 1]].member !== model.terms[at].member);
  const sums = model.start.map((start, k) => fired.reduce((sum, at) => sum + levels[at] * (model.terms[at].points[k] ?? 0), start) / model.divisors[k]);
  const [scores, winner, ...chances] = link(sums, cells);
  return { fired, levels, scores, winner, chances };
}

function say(id, text) {
  document.getElementById(id).textContent = text;
}

function update() {
  const cells = model.fields.map((field, at) => cell(field, inputs[at]));
  const { fired, levels, scores, winner, chances } = judge(cells);
  const unreadable = model.fields.filter(({ at }) => inputs[at].validity.badInput).map(({ title }) => title).join(", ");
  // An untouched form must not read as a verdict.
  const blank = inputs.length > 0 && !unreadable && inputs.every((input) => input.value === "");
  const gaps = model.fields.map(({ at, title, typical, limits, zeros }) => {
    if (Number.isNaN(cells[at])) return blank ? "" : `${title} is blank${typical === null ? "" : `, and counts as ${typical}`}. `;
    return limits && (cells[at] || !zeros) && (cells[at] < limits[0] || cells[at] > limits[1]) ? `${title} is far outside the training range. ` : "";
  }).join("");
  document.getElementById("blank").hidden = !blank;
  document.getElementById("answer").hidden = blank || Boolean(unreadable);
  say("caution", unreadable ? `Cannot read: ${unreadable}.` : gaps);
  say("prediction", model.classes.length ? model.classes[winner] : !(winner > -Infinity) ? "not known without the exposure" : winner.toLocaleString("en", { maximumSignificantDigits: Math.max(model.digits, Math.abs(winner).toFixed(0).length) }));
  scores.forEach((score, k) => say(`score-${k}`, String(Number(score.toFixed(6)))));
  chances.forEach((chance, k) => say(`chance-${k}`, `${(100 * chance).toFixed(1)}%`));
  const rows = [...document.querySelectorAll("#rules tbody tr")];
  const firing = new Set(unreadable || blank ? [] : fired);
  rows.forEach((row, at) => row.classList.toggle("fires", firing.has(at)));
  const items = fired.map((at) => {
    const [name, premise, effect] = [...rows[at].cells].map((part) => part.textContent.trim());
    const steps = model.terms[at].steps.length ? `, for ${levels[at]} ${levels[at] > 1 ? "steps" : "step"}` : "";
    return Object.assign(document.createElement("li"), { textContent: `${name}: ${premise} \u2192 ${effect}${steps}` });
  });
  document.getElementById("fired").replaceChildren(...items);
  document.getElementById("none-fired").hidden = items.length > 0;
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
