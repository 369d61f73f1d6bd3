// @ts-check
// Keeps a page current, sends its controls without leaving it, and shows times in the reader's zone.
// Every page works without this file.

const REQUEST_TIMEOUT_MS = 20_000;

// Times

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * Converts the tooltip of each time, and the text of each exact time, to the browser's zone.
 * @param {Document} page
 * @returns {void}
 */
function localizeTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    time.title = localTime.format(new Date(time.dateTime));
    if ("exact" in time.dataset) time.textContent = time.title;
  }
}

/**
 * @param {Response} response
 * @returns {Promise<Document>}
 */
async function parsePage(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(page);
  return page;
}

// Updating the page in place

/**
 * The id that makes a node the same node in two versions of a page. It is read as an attribute, since a form's field
 * can shadow the property `id`.
 * @param {Node} node
 * @returns {string | null}
 */
function idOf(node) {
  return node instanceof Element ? node.getAttribute("id") : null;
}

/**
 * Makes `shown` look like `fresh`. A node that stays is never moved or replaced, so focus, selected text and opened
 * details stay too. An element that is marked `data-keep` holds the person's own state, and is left alone.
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
  morphAttributes(shown, fresh);
  morphChildren(shown, fresh);
}

/**
 * Copies every attribute but `open`, which says whether the person has opened a `<details>`.
 * @param {Element} shown
 * @param {Element} fresh
 * @returns {void}
 */
function morphAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

/**
 * Matches the fresh children with the shown ones, in order. A child with an id may match any later node with that id,
 * and a child without one may match only the next node.
 * @param {Element} shown
 * @param {Element} fresh
 * @returns {void}
 */
function morphChildren(shown, fresh) {
  const unmatched = [...shown.childNodes];
  const freshIds = new Set([...fresh.childNodes].map(idOf));
  for (const child of [...fresh.childNodes]) {
    while (unmatched[0] && idOf(unmatched[0]) && !freshIds.has(idOf(unmatched[0]))) unmatched.shift()?.remove();

    const candidates = idOf(child) ? unmatched : unmatched.slice(0, 1);
    const index = candidates.findIndex((node) => node.nodeName === child.nodeName && idOf(node) === idOf(child));
    if (index < 0) {
      shown.insertBefore(child, unmatched[0] ?? null);
    } else {
      for (const skipped of unmatched.splice(0, index)) skipped.remove();
      morph(unmatched[0], child);
      unmatched.shift();
    }
  }
  for (const leftover of unmatched) leftover.remove();
}

/**
 * The row that the person has the pointer or the keyboard on.
 * @returns {Element | null}
 */
function activeRow() {
  const focused = "[data-rows] > :focus-visible, [data-rows] > :has(:focus-visible)";
  return document.querySelector("[data-rows] > :hover") ?? document.querySelector(focused);
}

/**
 * Does what `morph` does, but keeps `row` where it is on the screen, so that a click meant for it cannot hit another
 * row. No row is added or removed: one that has left the list is dimmed, and new ones are held back.
 * @param {Element} shown
 * @param {Element} fresh
 * @param {Element} row
 * @returns {number} The number of new rows that are held back.
 */
function morphAround(shown, fresh, row) {
  const list = /** @type {Element} */ (row.parentElement);
  const freshList = fresh.querySelector(`#${list.id}`);

  // Each shown row takes its fresh version out of this map, so only the new rows remain in it.
  const newRows = new Map([...(freshList?.children ?? [])].map((freshRow) => [idOf(freshRow), freshRow]));
  const keptRows = [];
  for (const shownRow of [...list.childNodes]) {
    const freshRow = newRows.get(idOf(shownRow));
    newRows.delete(idOf(shownRow));
    keptRows.push(freshRow ?? staleCopyOf(shownRow));
  }

  const previousContent = shown.cloneNode(true);
  const previousTop = row.getBoundingClientRect().top;
  const previousScrollY = scrollY;
  const updatedRow = (keptRows.find((kept) => idOf(kept) === idOf(row)) ?? row).cloneNode(true);

  if (freshList) {
    freshList.replaceChildren(...keptRows);
    morph(shown, fresh);
  }
  scrollBy(0, row.getBoundingClientRect().top - previousTop);
  if (!freshList || Math.abs(row.getBoundingClientRect().top - previousTop) > 1) {
    // The list is gone, or what is above the row has shrunk by more than scrolling can make up for. So only the row
    // itself is updated.
    morph(shown, previousContent);
    morph(row, updatedRow);
    scrollTo(scrollX, previousScrollY);
  }
  return newRows.size;
}

/**
 * A dimmed copy of a row that has left its list.
 * @param {Node} row
 * @returns {Node}
 */
function staleCopyOf(row) {
  const copy = row.cloneNode(true);
  if (copy instanceof Element) copy.setAttribute("data-stale", "");
  return copy;
}

/**
 * Shows a button for the new rows that are held back, or removes it if there are none.
 * @param {number} count
 * @returns {void}
 */
function offerNewRows(count) {
  const status = document.getElementById("arrivals");
  const label = count ? `Show ${count} new` : "";
  if (!status || status.textContent === label) return;
  if (!count) {
    status.replaceChildren();
    return;
  }

  const button = document.createElement("button");
  button.className = "button primary";
  button.textContent = label;
  button.addEventListener("click", () => void refresh());
  status.replaceChildren(button);
}

// Following a log

/** A reader who is this near to the end of the log counts as being at its end. */
const LOG_END_TOLERANCE_PX = 8;
/** Whether a request for more of the log is under way. */
let isFetchingLog = false;

/**
 * Adds what is new to a run's log, if the page has one.
 * @returns {Promise<void>}
 */
async function followLog() {
  const log = document.getElementById("log");
  if (!log || isFetchingLog) return;
  isFetchingLog = true;
  try {
    while (true) {
      const address = `${log.dataset.source}?offset=${log.dataset.next}`;
      const response = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
      if (!response.ok) return;

      /** @type {{ text: string, next: number, length: number }} */
      const { text, next, length } = await response.json();
      appendToLog(log, text);
      log.dataset.next = String(next);
      if (next >= length || text === "") return;
    }
  } finally {
    isFetchingLog = false;
  }
}

/**
 * The log scrolls along only for a reader who is at its end and has selected nothing in it.
 * @param {HTMLElement} log
 * @param {string} text
 * @returns {void}
 */
function appendToLog(log, text) {
  const selection = getSelection();
  const hasSelection = selection && !selection.isCollapsed && selection.containsNode(log, true);
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < LOG_END_TOLERANCE_PX;
  if (text) log.append(text);
  if (isAtEnd && !hasSelection) log.scrollTop = log.scrollHeight;
}

// Refreshing

/** The ETag of what the page shows. */
let etag = "";
/** The number of the latest refresh, so that a slow answer never replaces a later one. */
let latestRefresh = 0;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let refreshTimer;

/**
 * Sets the timer for the next refresh, if the page asks for refreshes and is visible.
 * @returns {void}
 */
function scheduleRefresh() {
  clearTimeout(refreshTimer);
  const seconds = Number(document.getElementById("content")?.dataset.refresh);
  if (seconds > 0 && !document.hidden) refreshTimer = setTimeout(refresh, seconds * 1000);
}

/**
 * Fetches the page again, and updates its content and its log.
 * @returns {Promise<void>}
 */
async function refresh() {
  const thisRefresh = ++latestRefresh;
  try {
    const headers = { "If-None-Match": etag, "Loupe-Refresh": "1" };
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const response = await fetch(location.href, { headers, redirect: "manual", signal });
    const fresh = response.status === 304 ? null : (await parsePage(response)).getElementById("content");
    if (thisRefresh !== latestRefresh) return;

    if (fresh) showContent(fresh, response.headers.get("ETag") ?? "");
    await followLog();
    showConnectionProblem(problemOf(response, fresh));
  } catch {
    if (thisRefresh === latestRefresh) {
      showConnectionProblem("The server cannot be reached. This page may be out of date.");
    }
  }
  scheduleRefresh();
}

/**
 * @param {Element} fresh
 * @param {string} freshEtag
 * @returns {void}
 */
function showContent(fresh, freshEtag) {
  const shown = document.getElementById("content");
  if (!shown) return;

  const row = activeRow();
  if (row) {
    offerNewRows(morphAround(shown, fresh, row));
    // The page now differs from the server's, so the next refresh must not be answered with 304.
    etag = "";
  } else {
    morph(shown, fresh);
    offerNewRows(0);
    etag = freshEtag;
  }
}

/**
 * Why a refresh has brought no current page, or "" if it has.
 * @param {Response} response
 * @param {Element | null} fresh The content in the response.
 * @returns {string}
 */
function problemOf(response, fresh) {
  if (response.type === "opaqueredirect") return "You are signed out. Reload the page to sign in again.";
  if (response.status === 404) return "This page no longer exists. You see what it last showed.";
  if (fresh || response.status === 304) return "";
  return "The server cannot answer now. This page may be out of date.";
}

/**
 * Shows a warning about the connection, or removes it if `text` is empty.
 * @param {string} text
 * @returns {void}
 */
function showConnectionProblem(text) {
  const status = document.getElementById("connection");
  if (!status || status.textContent === text) return;
  status.textContent = text;
  status.className = text ? "notice tone-warn" : "";
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.getElementById("content")?.dataset.refresh) void refresh();
});

// Controls

const CONFIRMATION_MS = 6000;
/** A control often turns into its opposite, which the second half of a double click must not reach. */
const DOUBLE_CLICK_MS = 700;
/**
 * The row or panel whose control was used last, and the time until which its controls are ignored.
 * @type {{ container: Element | null, until: number }}
 */
let cooldown = { container: null, until: 0 };

/**
 * Submits a control, and shows on this page the refusal or the confirmation from the page that it leads to.
 * @param {HTMLFormElement} form
 * @returns {Promise<void>}
 */
async function submitControl(form) {
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const container = form.closest("[tabindex]");
  const hadFocus = form.contains(document.activeElement);
  form.setAttribute("aria-busy", "true");
  cooldown = { container, until: performance.now() + DOUBLE_CLICK_MS };
  // A question that is answered must not cover the notice of what came of it.
  const question = form.closest("[popover]");
  if (question instanceof HTMLElement) question.hidePopover();

  try {
    const response = await fetch(form.action, { method: "POST", body });
    const page = await parsePage(response);
    const notice = page.querySelector("[role=alert], #done") ?? (response.ok ? "" : alertFor(page));
    document.getElementById("refusal")?.replaceChildren(notice);
    removeConfirmationLater();
    await refresh();
    // The button has usually given way to another, and the keyboard must not start again from the top.
    if (hadFocus && !form.isConnected && container instanceof HTMLElement) container.focus({ preventScroll: true });
  } catch {
    showConnectionProblem("The server cannot be reached, so that may not have been done.");
  } finally {
    form.removeAttribute("aria-busy");
  }
}

/**
 * An alert with the explanation that an error page gives.
 * @param {Document} errorPage
 * @returns {HTMLElement}
 */
function alertFor(errorPage) {
  const notice = document.createElement("p");
  notice.className = "notice tone-bad";
  notice.role = "alert";
  notice.textContent = errorPage.getElementById("explanation")?.textContent ?? "The server did not do that.";
  return notice;
}

/**
 * A confirmation sticks to the top of the window, so it is removed once there was time to read it.
 * @returns {void}
 */
function removeConfirmationLater() {
  const confirmation = document.getElementById("done");
  setTimeout(() => confirmation?.remove(), CONFIRMATION_MS);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && "control" in form.dataset)) return;
  event.preventDefault();

  const isCoolingDown = performance.now() < cooldown.until && form.closest("[tabindex]") === cooldown.container;
  if (form.hasAttribute("aria-busy") || isCoolingDown) return;
  void submitControl(form);
});

// This ignores the second half of a double click also where the system allows it more time than the cooldown does.
document.addEventListener("click", (event) => {
  const isOnControl = event.target instanceof Element && event.target.closest("[data-control], [popover]");
  if (event.detail > 1 && isOnControl) event.preventDefault();
});

// The time zone

/** The cookie with the zone in which the server counts days. */
const ZONE_COOKIE = "loupe_runs_zone";
/** The cookie with the zone that the person has chosen. It is empty if that is the browser's own. */
const CHOSEN_ZONE_COOKIE = "loupe_runs_chosen_zone";
const COOKIE_LIFETIME_SECONDS = 365 * 86_400;
/** The key in `sessionStorage` that tells the next page that its zone was typed into a form. */
const ZONE_WAS_TYPED = "loupe-runs-zone-was-typed";

/**
 * Has the server count days in the zone that this person last chose, or else in the browser's.
 * @returns {void}
 */
function syncZone() {
  const zoneElement = document.querySelector("[data-zone]");
  const shownZone = zoneElement?.getAttribute("data-zone");
  const browserZone = localTime.resolvedOptions().timeZone;
  const isZoneInUrl = Boolean(new URLSearchParams(location.search).get("timeZone"));

  // Only a zone that this person has typed is remembered. A zone in someone's link holds for that view alone.
  const wasTyped = sessionStorage.getItem(ZONE_WAS_TYPED) !== null;
  sessionStorage.removeItem(ZONE_WAS_TYPED);
  const isNewChoice = wasTyped && isZoneInUrl && zoneElement?.hasAttribute("data-remember");
  const chosenZone = isNewChoice ? shownZone : readCookie(CHOSEN_ZONE_COOKIE);
  const zone = chosenZone || browserZone;

  const previousZone = readCookie(ZONE_COOKIE);
  // The browser's own zone is not stored as a choice, so that the pages follow a person who travels.
  writeCookie(CHOSEN_ZONE_COOKIE, zone === browserZone ? "" : zone);
  writeCookie(ZONE_COOKIE, zone);
  // The cookie is read back, since a browser that refuses it would otherwise reload for ever.
  const hasCookieChanged = readCookie(ZONE_COOKIE) !== previousZone;
  if (zoneElement && !isZoneInUrl && hasCookieChanged && shownZone !== zone) location.reload();

  for (const field of document.querySelectorAll("input[data-own-zone]")) {
    if (field instanceof HTMLInputElement) field.value ||= zone;
  }
}

/**
 * @param {string} name
 * @returns {string | undefined}
 */
function readCookie(name) {
  return document.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1];
}

/**
 * Sets a cookie for the pages of all projects.
 * @param {string} name
 * @param {string} value
 * @returns {void}
 */
function writeCookie(name, value) {
  const path = document.getElementById("main")?.dataset.projects;
  document.cookie = `${name}=${value}; Path=${path}; Max-Age=${COOKIE_LIFETIME_SECONDS}; SameSite=Lax`;
}

document.addEventListener("submit", (event) => {
  const field = event.target instanceof Element ? event.target.querySelector("#zone") : null;
  if (field instanceof HTMLInputElement && field.value !== field.defaultValue) {
    sessionStorage.setItem(ZONE_WAS_TYPED, "");
  }
});

// Starting

/**
 * Makes the link back to the list keep the filters of the list that led here.
 * @returns {void}
 */
function keepFiltersInBackLink() {
  const back = document.getElementById("back");
  if (back instanceof HTMLAnchorElement && document.referrer.startsWith(`${back.href}?`)) back.href = document.referrer;
}

/**
 * Scrolls a run's log to its end, unless the address asks for a certain place in it.
 * @returns {void}
 */
function scrollLogToEnd() {
  const log = document.getElementById("log");
  if (log && !new URLSearchParams(location.search).has("logFrom")) log.scrollTo(0, log.scrollHeight);
}

syncZone();
keepFiltersInBackLink();
scrollLogToEnd();
localizeTimes(document);
removeConfirmationLater();
scheduleRefresh();
