"use strict";
// Forms are sent in the background, so that a refusal leaves the page as it was. Saved work stays on the server.

const alertBox = document.getElementById("alert");
const GONE = "Ladle is not answering. If it was stopped, start it again and open the new address.";

function say(text) {
  alertBox.querySelector("span").textContent = text;
  alertBox.hidden = !text;
}

const parse = (text) => new DOMParser().parseFromString(text, "text/html");

function refuse(text) {
  say(parse(text).getElementById("problem")?.textContent ?? GONE);
}

// The page that a request leads to, or null if it was refused.
async function ask(address, options) {
  try {
    const response = await fetch(address, options);
    const text = await response.text();
    if (response.ok) return { url: response.url, page: parse(text) };
    refuse(text);
  } catch {
    say(GONE);
  }
  return null;
}

function swap(page, ids) {
  const focused = document.activeElement?.id;
  for (const id of ids) {
    const [old, fresh] = [document, page].map((part) => part.getElementById(id));
    if (old && fresh && old.innerHTML !== fresh.innerHTML) old.replaceChildren(...fresh.childNodes);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// Requests go one at a time, so that the server sees them in order.
let queue = Promise.resolve();
let waiting = 0;
// Whether a choice was refused since the queue was last empty. Later answers must not hide that.
let refused = false;
function send(form, address, submitter, then) {
  const body = new URLSearchParams(new FormData(form, submitter));
  if ("changes" in form.dataset) [...form.elements].filter(isUnchanged).forEach(({ name }) => body.delete(name));
  const options = { method: "POST", body, keepalive: body.toString().length < 60000 };
  if (!waiting) refused = false;
  waiting += 1;
  document.body.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    const answer = await ask(address, options);
    waiting -= 1;
    if (answer && !refused) say("");
    then(answer);
    document.body.setAttribute("aria-busy", String(waiting > 0));
  });
}

function isUnchanged(control) {
  return control.options ? control.selectedOptions[0]?.defaultSelected : control.value === control.defaultValue;
}

// A live form is saved at each change, and the parts of the page that it names are drawn again.
let stale = new Set();
let elsewhere = null;
function saveLive(form, control) {
  const named = control?.dataset.swap ?? form.dataset.swap ?? "";
  named.split(" ").filter(Boolean).forEach((id) => stale.add(id));
  const then = (answer) => {
    if (answer && new URL(answer.url).pathname !== location.pathname) elsewhere = answer.url;
    if (!answer && "revert" in form.dataset) {
      form.reset();
      refused = true;
    }
    // Leaving or redrawing the page now would lose the choices that are not sent yet.
    if (waiting || browsed) return;
    if (elsewhere) {
      if (!refused) location.assign(elsewhere);
      elsewhere = null;
    } else if (answer) {
      swap(answer.page, stale);
      stale = new Set();
    }
  };
  send(form, form.dataset.live || form.action, null, then);
}

// A link waits for the choices that are on their way.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || !waiting || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  queue = queue.then(() => refused || location.assign(link.href));
});
addEventListener("beforeunload", (event) => waiting > 1 && document.querySelector("[data-revert]") && event.preventDefault());

// Each key press in a closed list is a change to the browser. It is saved only on Enter, or on leaving the list.
let browsed = null;
let isKeyDown = false;
function saveBrowsed() {
  const list = browsed;
  browsed = null;
  if (list) saveLive(list.form, list);
}
document.addEventListener("focusout", saveBrowsed);
document.addEventListener("keydown", (event) => {
  if (browsed && event.key === "Enter") {
    event.preventDefault();
    saveBrowsed();
  } else if (browsed && event.key === "Escape") {
    browsed.form.reset();
    browsed = null;
  } else if (event.key !== "Enter" && event.key !== "Tab") {
    isKeyDown = true;
    setTimeout(() => (isKeyDown = false));
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.live === "") return saveLive(form);
  if (form.dataset.sent) return;
  form.dataset.sent = "true";
  send(form, form.action, event.submitter, (answer) => {
    if (answer) location["replace" in form.dataset ? "replace" : "assign"](answer.url);
    else delete form.dataset.sent;
  });
});

// Some forms act on a change, so they wait until it is complete.
for (const kind of ["input", "change"]) {
  document.addEventListener(kind, ({ target }) => {
    const form = target.form;
    if (!form?.matches("[data-live]") || ("revert" in form.dataset) !== (kind === "change")) return;
    browsed = kind === "change" && isKeyDown && target.matches("select") ? target : null;
    if (!browsed) saveLive(form, target);
  });
}

document.addEventListener("reset", (event) => {
  const form = event.target;
  if (!("clear" in form.dataset)) return;
  event.preventDefault();
  setTimeout(() => {
    for (const control of form.querySelectorAll("input:not([type=checkbox]), select")) control.value = "";
    saveLive(form);
  });
});

function upload(input, file) {
  const limit = Number(document.body.dataset.uploadLimit);
  const bar = input.closest(".drop").querySelector("progress");
  input.value = "";
  if (file.size > limit) {
    return say(`That is over the app's limit of ${(limit >> 20).toLocaleString("en")} MB. The ladle command takes larger files.`);
  }
  const request = new XMLHttpRequest();
  request.open("POST", `${input.dataset.upload}?${new URLSearchParams({ name: file.name })}`);
  request.upload.onprogress = (sent) => Object.assign(bar, { value: sent.loaded, max: sent.total });
  request.onloadend = () => {
    bar.hidden = true;
    if (request.status === 200) location.assign(request.responseURL);
    else refuse(request.responseText);
  };
  say("");
  bar.hidden = false;
  request.send(file);
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.upload && target.files.length) upload(target, target.files[0]);
});
// A file that is dropped anywhere must not make the browser leave the page.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  const input = document.querySelector("[data-upload]");
  if (input) upload(input, file);
  else say("To open a file, go to Start and drop it there.");
});

document.addEventListener("click", async ({ target }) => {
  if (target.closest("#alert button")) say("");
  if (target.closest("[data-keeps]")) {
    await new Promise((done) => setTimeout(done, 600));
    const answer = await ask(location.href);
    if (answer) swap(answer.page, ["unsaved"]);
  }
});

// A draft stays in the browser, so that tabs do not share it. A named one lasts as long as its tab. Any other
// belongs to this visit to the page, so it outlives a reload and is not there when the page is opened anew.
const drafted = document.querySelector("[data-remember]");
if (drafted) {
  const name = drafted.dataset.remember;
  drafted.addEventListener("formdata", ({ formData }) => {
    const draft = new URLSearchParams(formData).toString();
    if (name) sessionStorage.setItem(name, draft);
    else history.replaceState(draft, "");
  });
  // A link may lead back to the page with another draft.
  drafted.addEventListener("click", ({ target }) => "draft" in target.dataset && sessionStorage.setItem(name, target.dataset.draft));
  const draft = name ? sessionStorage.getItem(name) : history.state;
  if (draft) {
    drafted.inert = true;
    document.body.setAttribute("aria-busy", "true");
    ask(location.href, { method: "POST", body: new URLSearchParams(draft) }).then((answer) => {
      if (answer) swap(answer.page, [drafted.id, "answer-box"]);
      drafted.inert = false;
      document.body.setAttribute("aria-busy", "false");
    });
  }
}

document.querySelector("[data-print]")?.addEventListener("click", () => print());

const slider = document.querySelector("[data-cuts]");
function showCut() {
  const [cut, ...shares] = JSON.parse(slider.dataset.cuts).find(([at]) => at === slider.valueAsNumber);
  document.getElementById("cut-score").textContent = cut;
  ["chance", "sensitivity", "specificity", "flagged"].forEach((name, at) => {
    document.getElementById(`cut-${name}`).textContent = `${(100 * shares[at]).toFixed(1)}%`;
  });
  document.getElementById("use-cut").disabled = cut === Number(slider.dataset.chosen);
}
if (slider) {
  slider.addEventListener("input", showCut);
  addEventListener("pageshow", showCut);
}

async function follow() {
  const answer = await ask(location.href);
  if (!answer) return;
  if (answer.url !== location.href || !answer.page.getElementById("step")) return location.replace(answer.url);
  swap(answer.page, ["step"]);
  setTimeout(follow, 100);
}
if (document.getElementById("step")) follow();

addEventListener("pageshow", (event) => event.persisted && location.reload());
