// Keeps a page fresh, and adds a few keys. Every page works without it.
//
// The page asks for itself again at main's data-follow, which answers once there
// is news. Only parts marked data-live are replaced, and no field is in one. A part
// with data-bound shows one revision of a card, or one version of a storm: if that
// has moved on, the part stays and the person is told.

const PAUSE = 1500; // between requests, however busy the service is
const RETRY = 5000;
const STEADY = 700; // for how long a button that has just moved takes no press
const DOUBLE_PRESS = 2000; // within which a second press is taken for a slip

const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const liveParts = (root) => [...root.querySelectorAll("[data-live]")];

/** The last page that the server sent. */
let latest = null;
/** Each part's markup as it came, before the person unfolded anything in it. */
const shown = new Map(liveParts(document).map((part) => [part.id, part.outerHTML]));
let pointerDown = false;
// A page that comes back with a refusal may show another revision under the same finger.
let steadyAt = document.querySelector("[role=alert]") ? performance.now() + STEADY : 0;

/** Puts a copy of fresh in old's place, and keeps what the person did there. */
function replace(old, fresh) {
  const copy = document.importNode(fresh, true);
  const twin = (element) => element.id && copy.querySelector(`#${CSS.escape(element.id)}`);
  for (const element of old.querySelectorAll("details[id], textarea[id], input[id]")) {
    const state = element.matches("details") ? "open" : "value";
    if (twin(element)) twin(element)[state] = element[state];
  }
  const focused = old.contains(document.activeElement) && twin(document.activeElement);
  for (const part of [fresh, ...liveParts(fresh)]) shown.set(part.id, part.outerHTML);
  old.replaceWith(copy);
  if (focused) focused.focus({ preventScroll: true });
}

/** Runs a change, and lets no button be pressed by a finger that aimed elsewhere. */
function steadily(change) {
  const places = () =>
    new Map([...document.querySelectorAll("button[name=act]")].map((b) => [b.id, Math.round(b.getBoundingClientRect().top)]));
  const before = places();
  change();
  if ([...places()].some(([id, top]) => before.get(id) !== top)) steadyAt = performance.now() + STEADY;
}

function refresh() {
  const selection = getSelection();
  for (const part of liveParts(document)) {
    const fresh = latest.getElementById(part.id);
    if (fresh.dataset.bound !== part.dataset.bound) {
      byId("outdated").hidden = false;
    } else if (fresh.outerHTML !== shown.get(part.id) && (selection.isCollapsed || !selection.containsNode(part, true))) {
      replace(part, fresh);
    }
  }
  document.title = latest.title;
}

async function follow(address) {
  for (;;) {
    // A browser has few connections for one host, and a hidden tab must not hold one.
    while (document.hidden) await sleep(PAUSE);
    try {
      const reply = await fetch(address, { signal: AbortSignal.timeout(60_000) });
      if (reply.status >= 500) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const next = page.getElementById("main").dataset.follow;
      byId("offline").hidden = true;
      byId("shut-out").hidden = Boolean(next);
      if (next) {
        while (pointerDown) await sleep(100);
        [latest, address] = [page, next];
        steadily(refresh);
      }
      await sleep(next ? PAUSE : RETRY);
    } catch {
      byId("offline").hidden = false;
      await sleep(RETRY);
    }
  }
}

addEventListener("pointerdown", () => (pointerDown = true));
// A click follows the pointer's release, and must still find its target. A menu or
// another window can take the pointer away with no release at all.
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => setTimeout(() => (pointerDown = false)));
}

addEventListener("submit", (event) => {
  if (event.submitter?.name !== "act") return;
  if (performance.now() < steadyAt) event.preventDefault();
  else steadyAt = performance.now() + DOUBLE_PRESS;
});

addEventListener("click", ({ target }) => {
  if (target.id !== "update") return;
  steadily(() => replace(byId("main"), latest.getElementById("main")));
  const rewind = "rewind" in target.dataset;
  byId(rewind ? "main" : "answer").focus({ preventScroll: true });
  if (rewind) scrollTo(0, 0);
});

// No key answers a card. They go by position, so that they work in any layout.
addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = [...document.querySelectorAll(".row")];
  const at = rows.indexOf(document.activeElement);
  const next = { KeyJ: rows[at + 1], KeyK: rows[at - 1], Slash: byId("search") }[event.code];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

const address = byId("main").dataset.follow;
if (address) follow(address);
