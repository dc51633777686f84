// Keeps a page up to date, and adds a few keys. Every page works without it.
//
// The page asks for itself again at main's data-follow, which answers once something
// has changed. Only parts marked data-live are replaced, and no input is in one.
// A part with data-bound shows one revision of a card, or one version of a storm: if
// that changes, the part stays and a notice appears. In a part with data-list, rows
// keep their places until the person asks for the new order.

const PAUSE = 1500; // between requests, however busy the service is
const SEARCH_PAUSE = 10_000; // a search costs more
const RETRY = 5000;
const POLL_TIMEOUT = 60_000;
const MOVE_GUARD = 700; // for how long a button or row that has just moved ignores clicks
const DOUBLE_CLICK = 2000; // within which a second submit is ignored

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const topOf = (element) => Math.round(element.getBoundingClientRect().top);

/** The last page that the server sent. */
let latest = null;
/** Each part's markup as it came, before the person unfolded anything in it. */
const shown = new Map(all("[data-live]").map((part) => [part.id, part.outerHTML]));
let pointerDown = false;
// A page that comes back with an alert may show another revision under the same finger.
let ignoreUntil = document.querySelector("[role=alert]") ? performance.now() + MOVE_GUARD : 0;

/** Puts a copy of fresh in old's place, and keeps the focus and what was unfolded. */
function replace(old, fresh) {
  const copy = document.importNode(fresh, true);
  const twin = (element) => element.id && copy.querySelector(`#${CSS.escape(element.id)}`);
  for (const details of all("details[id]", old)) {
    if (twin(details)) twin(details).open = details.open;
  }
  const focused = old.contains(document.activeElement) && twin(document.activeElement);
  shown.set(fresh.id, fresh.outerHTML);
  old.replaceWith(copy);
  if (focused) focused.focus({ preventScroll: true });
}

/** Updates a list's rows where they stand. A new row is added only below them all. */
function updateRows(list, fresh) {
  const rows = all(".row", list);
  for (const row of rows) {
    const update = latest.getElementById(row.id);
    row.style.minHeight = `${row.getBoundingClientRect().height}px`;
    row.parentElement.className = update ? update.parentElement.className : "gone";
    // A row that has left the list gets no more updates, so it must not keep text that may be erased.
    if (!update) row.textContent = byId("gone-text").textContent;
    else if (update.innerHTML !== row.innerHTML) row.replaceChildren(...document.importNode(update, true).childNodes);
  }
  const freshRows = all(".row", fresh);
  const below = freshRows.slice(freshRows.findLastIndex((row) => byId(row.id)) + 1);
  rows.at(-1).closest("ul").append(...below.map((row) => document.importNode(row.parentElement, true)));
  const order = (root) => all(".row, .paging a", root).map((link) => link.id).join();
  shown.delete(list.id);
  byId("list-changed").hidden = order(list) === order(fresh);
}

/** Runs a change, keeps the row in view where it was, and ignores clicks on what has moved. */
function withoutMoving(change) {
  const places = () => new Map(all("button[name=act], .row").map((e) => [e.id, `${topOf(e)} ${e.matches("button") && e.textContent}`]));
  const anchor = all(".row").find((row) => topOf(row) >= 0 && topOf(row) < innerHeight);
  const [before, anchorTop] = [places(), anchor && topOf(anchor)];
  change();
  if (anchor?.isConnected) scrollBy(0, topOf(anchor) - anchorTop);
  const moved = ([id, place]) => (before.has(id) ? before.get(id) !== place : !id.startsWith("row-"));
  if ([...places()].some(moved)) ignoreUntil = performance.now() + MOVE_GUARD;
}

function refresh() {
  const selection = getSelection();
  for (const part of all("[data-live], [data-bound]")) {
    const fresh = latest.getElementById(part.id);
    if (!fresh) continue;
    const selected = !selection.isCollapsed && selection.containsNode(part, true);
    if (fresh.dataset.bound !== part.dataset.bound) {
      byId(part.dataset.notice ?? "outdated").hidden = false;
    } else if ("list" in part.dataset && part.querySelector(".row")) {
      updateRows(part, fresh);
    } else if ("live" in part.dataset && fresh.outerHTML !== shown.get(part.id) && !selected) {
      replace(part, fresh);
    }
  }
  document.title = latest.title;
  dispatchEvent(new CustomEvent("refreshed", { detail: latest.getElementById("main").dataset }));
}

async function follow(address) {
  for (;;) {
    // A browser has few connections for one host, and a hidden tab must not hold one.
    while (document.hidden) await sleep(PAUSE);
    const poll = new AbortController();
    const abort = () => poll.abort();
    const timeout = setTimeout(abort, POLL_TIMEOUT);
    addEventListener("pagehide", abort); // Nor must a page that is cached for the Back button.
    try {
      const reply = await fetch(address, { signal: poll.signal });
      if (reply.status >= 500) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const main = page.getElementById("main").dataset;
      byId("offline").hidden = true;
      byId("session-ended").hidden = Boolean(main.follow);
      if (main.follow) {
        while (pointerDown) await sleep(100);
        [latest, address] = [page, main.follow];
        withoutMoving(refresh);
        if (main.erasure !== byId("main").dataset.erasure) return location.reload();
      }
      await sleep(!main.follow ? RETRY : byId("search")?.defaultValue ? SEARCH_PAUSE : PAUSE);
    } catch {
      byId("offline").hidden = false;
      await sleep(RETRY);
    } finally {
      clearTimeout(timeout);
      removeEventListener("pagehide", abort);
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
  if (event.submitter?.name !== "act" || event.submitter.value === "refresh") return;
  if (performance.now() < ignoreUntil) event.preventDefault();
  else ignoreUntil = performance.now() + DOUBLE_CLICK;
});

addEventListener("click", (event) => {
  const byPointer = event.detail > 0;
  if (byPointer && event.target.closest(".row") && performance.now() < ignoreUntil) event.preventDefault();
  if (event.target.id !== "list-changed") return;
  const list = document.querySelector("[data-list]");
  replace(list, latest.getElementById(list.id));
  event.target.hidden = true;
  (all(".row").find((row) => topOf(row) >= 0) ?? byId("main")).focus({ preventScroll: true });
});

// No key answers a card. Keys are known by position, so that they work in any layout.
addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = all(".row");
  const at = rows.indexOf(document.activeElement);
  const next = { KeyJ: rows[at + 1], KeyK: rows[at - 1], Slash: byId("search") }[event.code];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

// With this, reloading the reply to a form does not send the form again.
history.replaceState(null, "", location.href);

// A page from the Back button's cache may show erased text, or a session that has ended.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const address = byId("main").dataset.follow;
if (address) follow(address);
