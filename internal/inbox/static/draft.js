// Keeps what is typed into a card's form across reloads, and shows edits on the
// Approve button.
//
// A draft lies in the tab's session storage under main's data-draft, and is dropped
// when the server gives another: after an answer or an erasure, or for another person.
// Signing out drops every draft, in all tabs.

const PREFIX = "handoff.draft.";
const MAX_SHOWN = 40; // characters of a value on the button

const byId = (id) => document.getElementById(id);
const fields = [...document.querySelectorAll("#answer [data-name]")];
const controls = (field) => [...field.querySelectorAll("input:not([type=hidden]), select, textarea")];
const isOption = (control) => control.matches("[type=radio], [type=checkbox]");
const draftKeys = () => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));

const { card } = byId("main").dataset;
let version = byId("main").dataset.draft;

function read(field) {
  return controls(field).filter((c) => c.value && (c.checked || !isOption(c))).map((c) => c.value);
}

/** Puts texts into a field, and reports whether it holds them all. */
function write(field, texts) {
  for (const control of controls(field)) {
    if (isOption(control)) control.checked = texts.includes(control.value) || (!control.value && !texts.length);
    else control.value = texts.join("\n");
  }
  return read(field).join("\n") === texts.join("\n");
}

const isEdited = (field) => read(field).join("\n") !== field.dataset.start;

function save() {
  const edits = fields.filter(isEdited).map((field) => [field.dataset.name, read(field)]);
  const address = byId("answer").action; // Unlike the page's own, it never sets the language.
  if (version && edits.length) sessionStorage.setItem(PREFIX + card, JSON.stringify({ version, address, edits }));
  else sessionStorage.removeItem(PREFIX + card);
}

function restore() {
  const draft = JSON.parse(sessionStorage.getItem(PREFIX + card));
  if (!version || draft?.version !== version) return;
  const unplaced = [];
  for (const [name, texts] of draft.edits) {
    const field = fields.find((f) => f.dataset.name === name);
    const before = field && read(field);
    if (field && write(field, texts)) continue;
    if (field) write(field, before);
    const [key] = new URLSearchParams(name.replace("value.", "")).keys();
    unplaced.push(Object.assign(document.createElement("li"), { textContent: `${key}: ${texts.join(" ")}` }));
  }
  if (!unplaced.length) return;
  byId("unplaced").querySelector("ul").replaceChildren(...unplaced);
  byId("unplaced").hidden = false;
}

function showEdits() {
  const short = (text) => (text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text || '""');
  const changes = [];
  for (const field of fields) {
    const { argument, asked, current } = field.dataset;
    const changesCall = argument !== undefined && read(field).join("\n") !== asked;
    field.classList.toggle("edited", changesCall);
    if (changesCall) changes.push(`${argument}: ${short(current)} → ${short(read(field).join(", "))}`);
  }
  const label = byId("edits");
  if (!label) return;
  label.dataset.unedited ??= label.textContent;
  label.textContent = changes.length ? [label.dataset.edited, ...changes].join("\n") : label.dataset.unedited;
}

/** Drops the drafts of other cards that have been answered or erased meanwhile. */
async function dropOutdated() {
  for (const key of draftKeys().filter((key) => key !== PREFIX + card)) {
    const draft = JSON.parse(sessionStorage.getItem(key));
    const reply = await fetch(draft.address).catch(() => null);
    if (!reply) return;
    const main = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("main")?.dataset;
    if ([403, 404].includes(reply.status) || (main?.card && main.draft !== draft.version)) sessionStorage.removeItem(key);
  }
}

function dropAll() {
  for (const key of draftKeys()) sessionStorage.removeItem(key);
  version = "";
}

const signOuts = new BroadcastChannel("handoff.sign-out");
signOuts.addEventListener("message", () => {
  dropAll();
  byId("answer")?.reset();
  showEdits();
});
byId("sign-out")?.addEventListener("submit", () => {
  signOuts.postMessage(null);
  dropAll();
});

if (card) {
  addEventListener("input", showEdits);
  addEventListener("input", save);
  addEventListener("refreshed", ({ detail }) => {
    if (detail.draft !== version) sessionStorage.removeItem(PREFIX + card);
    version = detail.draft;
    showEdits();
  });
  showEdits(); // also where the browser forbids storage
  restore();
  showEdits();
  save();
}
dropOutdated();
