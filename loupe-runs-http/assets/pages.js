// @ts-check
// Keeps a page current, sends its controls without leaving it, and shows times in the reader's zone.
// Every page works without this file.

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The ETag of what the page shows. */
let etag = "";
/** Counts refreshes, so that a slow answer never replaces a later one. */
let latest = 0;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

/**
 * @param {Document} page
 * @returns {void}
 */
function localize(page) {
  for (const time of page.querySelectorAll("time")) {
    time.title = localTime.format(new Date(time.dateTime));
    if ("exact" in time.dataset) time.textContent = time.title;
  }
}

/**
 * @param {Response} response
 * @returns {Promise<Document>}
 */
async function read(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localize(page);
  return page;
}

/**
 * What makes a node the same node in two versions of a page. Not `id`, which a form's field can shadow.
 * @param {Node} node
 * @returns {string | null}
 */
function key(node) {
  return node instanceof Element ? node.getAttribute("id") : null;
}

/**
 * Makes `shown` look like `fresh`. A node that stays is never moved or replaced, so focus, selected text and
 * opened details stay too. Whatever is marked `data-keep` is the person's, and is left alone.
 * @param {Node} shown
 * @param {Node} fresh
 * @returns {void}
 */
function morph(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.hasAttribute("data-keep")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const rest = [...shown.childNodes];
  const wantedKeys = new Set([...fresh.childNodes].map(key));
  for (const wanted of [...fresh.childNodes]) {
    while (rest[0] && key(rest[0]) && !wantedKeys.has(key(rest[0]))) rest.shift()?.remove();
    const candidates = key(wanted) ? rest : rest.slice(0, 1);
    const place = candidates.findIndex((node) => node.nodeName === wanted.nodeName && key(node) === key(wanted));
    if (place < 0) {
      shown.insertBefore(wanted, rest[0] ?? null);
    } else {
      for (const passed of rest.splice(0, place)) passed.remove();
      morph(rest[0], wanted);
      rest.shift();
    }
  }
  for (const gone of rest) gone.remove();
}

/**
 * The row that a person has the pointer or the keyboard on.
 * @returns {Element | null}
 */
function aimedAt() {
  const focused = "[data-rows] > :focus-visible, [data-rows] > :has(:focus-visible)";
  return document.querySelector("[data-rows] > :hover") ?? document.querySelector(focused);
}

/**
 * As `morph`, but `row` stays where it is on the screen, so that a control meant for it cannot hit another. No row comes
 * or goes: one that has left the list is dimmed.
 * @param {Element} shown
 * @param {Element} fresh
 * @param {Element} row
 * @returns {number} How many new rows wait.
 */
function morphAround(shown, fresh, row) {
  const list = /** @type {Element} */ (row.parentElement);
  const freshList = fresh.querySelector(`#${list.id}`);
  const waiting = new Map([...(freshList?.children ?? [])].map((it) => [key(it), it]));
  const kept = [...list.childNodes].map((old) => {
    const same = waiting.get(key(old)) ?? old.cloneNode(true);
    if (!waiting.delete(key(old)) && same instanceof Element) same.setAttribute("data-stale", "");
    return same;
  });
  const [before, top, scrolled] = [shown.cloneNode(true), row.getBoundingClientRect().top, scrollY];
  const own = (kept.find((it) => key(it) === key(row)) ?? row).cloneNode(true);
  freshList?.replaceChildren(...kept);
  if (freshList) morph(shown, fresh);
  scrollBy(0, row.getBoundingClientRect().top - top);
  if (!freshList || Math.abs(row.getBoundingClientRect().top - top) > 1) {
    // What is above it has shrunk by more than scrolling can make up for.
    morph(shown, before);
    morph(row, own);
    scrollTo(scrollX, scrolled);
  }
  return waiting.size;
}

/**
 * Offers the rows that wait, if there are any.
 * @param {number} count
 * @returns {void}
 */
function announce(count) {
  const [status, textContent] = [document.getElementById("arrivals"), count ? `Show ${count} new` : ""];
  if (!status || status.textContent === textContent) return;
  const button = Object.assign(document.createElement("button"), { className: "button primary", textContent });
  button.addEventListener("click", () => void refresh());
  status.replaceChildren(...(count ? [button] : []));
}

/**
 * Says something about the connection, or with "" nothing.
 * @param {string} text
 * @returns {void}
 */
function tell(text) {
  const status = document.getElementById("connection");
  if (!status || status.textContent === text) return;
  status.textContent = text;
  status.className = text && "notice tone-warn";
}

/** Whether a request for more of the log is under way. */
let isFollowing = false;

/**
 * Adds what is new to a run's log. It scrolls along only for a reader who is at the end and has selected nothing there.
 * @returns {Promise<void>}
 */
async function follow() {
  const log = document.getElementById("log");
  if (!log || isFollowing) return;
  isFollowing = true;
  try {
    for (let hasMore = true; hasMore; ) {
      const address = `${log.dataset.source}?offset=${log.dataset.next}`;
      const response = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(20_000) });
      if (!response.ok) return;
      /** @type {{ text: string, next: number, length: number }} */
      const { text, next, length } = await response.json();
      const selection = getSelection();
      const isSelected = selection && !selection.isCollapsed && selection.containsNode(log, true);
      const keepsUp = log.scrollHeight - log.scrollTop - log.clientHeight < 8 && !isSelected;
      if (text) log.append(text);
      if (keepsUp) log.scrollTop = log.scrollHeight;
      log.dataset.next = String(next);
      hasMore = next < length && text !== "";
    }
  } finally {
    isFollowing = false;
  }
}

/** @returns {void} */
function schedule() {
  clearTimeout(timer);
  const seconds = Number(document.getElementById("content")?.dataset.refresh);
  if (seconds > 0 && !document.hidden) timer = setTimeout(refresh, seconds * 1000);
}

/** @returns {Promise<void>} */
async function refresh() {
  const turn = ++latest;
  try {
    const headers = { "If-None-Match": etag, "Loupe-Refresh": "1" };
    const response = await fetch(location.href, { headers, redirect: "manual", signal: AbortSignal.timeout(20_000) });
    const fresh = response.status === 304 ? null : (await read(response)).getElementById("content");
    const shown = document.getElementById("content");
    if (turn !== latest) return;
    if (shown && fresh) {
      const row = aimedAt();
      if (!row) morph(shown, fresh);
      announce(row ? morphAround(shown, fresh, row) : 0);
      etag = row ? "" : (response.headers.get("ETag") ?? "");
    }
    await follow();
    if (response.type === "opaqueredirect") tell("You are signed out. Reload the page to sign in again.");
    else if (response.status === 404) tell("This page no longer exists. You see what it last showed.");
    else tell(fresh || response.status === 304 ? "" : "The server cannot answer now. This page may be out of date.");
  } catch {
    if (turn === latest) tell("The server cannot be reached. This page may be out of date.");
  }
  schedule();
}

/**
 * An alert with the explanation that an error page gives.
 * @param {Document} page
 * @returns {HTMLElement}
 */
function failure(page) {
  const textContent = page.getElementById("explanation")?.textContent ?? "The server did not take the request.";
  return Object.assign(document.createElement("p"), { className: "notice tone-bad", role: "alert", textContent });
}

/**
 * A confirmation stays on top of the page, so it goes once it has been read.
 * @returns {void}
 */
function withdrawConfirmation() {
  const done = document.getElementById("done");
  setTimeout(() => done?.remove(), 6000);
}

/** A control often turns into its opposite, which the second half of a double click must not reach. */
const DOUBLE_CLICK_MS = 700;
/** @type {{ around: Element | null, until: number }} */
let quiet = { around: null, until: 0 };

/**
 * Uses a control, and shows here the refusal or the confirmation from the page that it leads to.
 * @param {HTMLFormElement} form
 * @returns {Promise<void>}
 */
async function send(form) {
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const [around, hadFocus] = [form.closest("[tabindex]"), form.contains(document.activeElement)];
  form.setAttribute("aria-busy", "true");
  quiet = { around, until: performance.now() + DOUBLE_CLICK_MS };
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const page = await read(response);
    const notice = page.querySelector("[role=alert], #done") ?? (response.ok ? "" : failure(page));
    document.getElementById("refusal")?.replaceChildren(notice);
    withdrawConfirmation();
    await refresh();
    // The button has usually given way to another, and the keyboard must not start again from the top.
    if (hadFocus && !form.isConnected && around instanceof HTMLElement) around.focus({ preventScroll: true });
  } catch {
    tell("The server cannot be reached, so your request may not have arrived.");
  } finally {
    form.removeAttribute("aria-busy");
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && "control" in form.dataset)) return;
  event.preventDefault();
  const isEcho = performance.now() < quiet.until && form.closest("[tabindex]") === quiet.around;
  if (form.hasAttribute("aria-busy") || isEcho) return;
  if (!form.dataset.confirm || confirm(form.dataset.confirm)) void send(form);
});

// However slow a double click is set to be.
document.addEventListener("click", (event) => {
  const isOnControl = event.target instanceof Element && event.target.closest("[data-control]");
  if (event.detail > 1 && isOnControl) event.preventDefault();
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.getElementById("content")?.dataset.refresh) void refresh();
});

const ZONE_WAS_TYPED = "loupe-runs-zone-was-typed";

document.addEventListener("submit", (event) => {
  const field = event.target instanceof Element ? event.target.querySelector("#zone") : null;
  if (field instanceof HTMLInputElement && field.value !== field.defaultValue) sessionStorage.setItem(ZONE_WAS_TYPED, "");
});

/**
 * Has the server count days in the zone that this person last chose, else in the browser's.
 * @returns {void}
 */
function keepZone() {
  const stored = (name = "zone") => document.cookie.match(`(?:^|; )loupe_runs_${name}=([^;]*)`)?.[1];
  const [page, before] = [document.querySelector("[data-zone]"), stored()];
  const [shown, own] = [page?.getAttribute("data-zone"), localTime.resolvedOptions().timeZone];
  const isNamed = Boolean(new URLSearchParams(location.search).get("timeZone"));
  // A zone in someone's link holds for that view alone.
  const isOwnChoice = sessionStorage.getItem(ZONE_WAS_TYPED) !== null && isNamed && page?.hasAttribute("data-remember");
  sessionStorage.removeItem(ZONE_WAS_TYPED);
  const chosen = isOwnChoice ? shown : stored("chosen_zone");
  const zone = chosen || own;
  const lasting = `Path=${document.getElementById("main")?.dataset.projects}; Max-Age=31536000; SameSite=Lax`;
  // Whoever has chosen no other zone takes the browser's along on a journey.
  document.cookie = `loupe_runs_chosen_zone=${zone === own ? "" : zone}; ${lasting}`;
  document.cookie = `loupe_runs_zone=${zone}; ${lasting}`;
  if (page && !isNamed && before !== stored() && shown !== zone) location.reload();
  for (const field of document.querySelectorAll("input[data-own-zone]")) {
    if (field instanceof HTMLInputElement) field.value ||= zone;
  }
}

keepZone();
// The way back keeps the filters of the list that led here.
const back = document.getElementById("back");
if (back instanceof HTMLAnchorElement && document.referrer.startsWith(`${back.href}?`)) back.href = document.referrer;
if (!new URLSearchParams(location.search).has("logFrom")) document.getElementById("log")?.scrollTo(0, 1e9);
localize(document);
withdrawConfirmation();
schedule();
