// Runs the search that the URL describes, and shows its results.

import { downloadFile, fetchJson } from "../api.js";
import {
  createActionButton,
  createElement,
  createEmptyState,
  createErrorNotice,
  getElement,
  runAction,
  setChildren,
} from "../dom.js";
import { formatCount, formatPercent } from "../format.js";
import { buildUrl, getHistoryState, getParameters, navigate, updateHistoryEntry } from "../router.js";
import { createFitList } from "../tracks/attributes.js";
import { createCard } from "../tracks/card.js";
import { createVerdictButtons, renderReview } from "../tracks/review.js";
import { renderChips } from "./chips.js";
import { fillForm, loadCameras } from "./form.js";
import { renderHeadChooser } from "./heads.js";
import { renderHistogram } from "./histogram.js";
import { createNotes } from "./notes.js";
import { buildQuery, hasScore, toFilterParameters } from "./query.js";

const PAGE_SIZE = 48;
const BIN_COUNT = 60;
const WEAK_MIN_SCORE = 0.05;

let nextPage = null; // {query, signal, pending}, or null if every match is shown

/** Search, and show as many cards as this history entry had. */
export async function showSearchView(signal) {
  nextPage = null;
  fillForm();
  renderReview();
  getElement("results").ariaBusy = true;
  try {
    const query = { ...buildQuery(), limit: Math.max(PAGE_SIZE, getHistoryState().cardCount ?? 0) };
    const reply = await fetchJson(`api/query?histogram=${BIN_COUNT}`, { json: query, signal });
    pinRelativeTimes(reply.understood, query.now);
    renderReply(query, reply, signal);
  } catch (error) {
    if (signal.aborted) return;
    renderFailure(error);
  }
  getElement("results").ariaBusy = false;
  loadCameras(signal);
}

/** Record the time of the search in the URL, so that "yesterday" is the same day whenever the link is opened. */
function pinRelativeTimes({ since, until }, now) {
  if (since || until) updateHistoryEntry({}, buildUrl({ now, track: getParameters().get("track") }));
}

function renderReply(query, reply, signal) {
  renderChips(reply.understood);
  renderHeadChooser(reply.heads);
  setChildren(
    getElement("answer"),
    createNotes(reply),
    createSummary(query, reply),
    !reply.total && createEmptyResult(reply),
  );
  renderHistogram(reply);
  setChildren(getElement("matches"));
  appendCards(query, reply, signal);
}

function renderFailure(error) {
  const heads = error.details?.heads; // set if the photo shows several people and none has been chosen
  renderChips();
  renderHeadChooser(heads);
  setChildren(getElement("answer"), !heads && createErrorNotice(error.message));
  setChildren(getElement("matches"));
  for (const id of ["histogram", "more", "weaker"]) getElement(id).hidden = true;
}

function appendCards(query, { results, understood, next }, signal) {
  const createMatchCard = (match) =>
    createCard(match, {
      badge: hasScore(understood) && `${formatPercent(match.score)} ${understood.like ? "alike" : "fit"}`,
      details: createFitList(match, understood),
      footer: createVerdictButtons(match.id),
    });
  const cards = results.map(createMatchCard);
  getElement("matches").append(...cards);
  getElement("more").hidden = !next;
  getElement("weaker").hidden = Boolean(next) || !hasScore(understood) || understood.min_score <= WEAK_MIN_SCORE;
  nextPage = next && { query: { ...query, limit: PAGE_SIZE, cursor: next }, signal };
  saveCardCount();
  return cards;
}

/** Record the length of the list in the history entry, so that returning to it restores the list. */
export function saveCardCount() {
  updateHistoryEntry({ cardCount: getElement("matches").children.length });
}

export const hasNextPage = () => Boolean(nextPage) && !nextPage.signal.aborted;

/** Append the next page of matches, and resolve to its cards. Concurrent calls share one request. */
export function loadNextPage() {
  const page = nextPage;
  page.pending ??= fetchJson("api/query", { json: page.query, signal: page.signal })
    .then((reply) => appendCards(page.query, reply, page.signal))
    .finally(() => (page.pending = null));
  return page.pending;
}

export function initializeResults() {
  // The history entry is replaced, which keeps the scroll position: the weaker matches follow those on screen.
  getElement("weaker").onclick = () => {
    updateHistoryEntry({ cardCount: getElement("matches").children.length + PAGE_SIZE });
    navigate(buildUrl({ min_score: WEAK_MIN_SCORE }), { replace: true });
  };
  getElement("more").onclick = (event) =>
    runAction(event.currentTarget, async () => {
      if (!hasNextPage()) return;
      const [firstCard] = await loadNextPage();
      firstCard?.querySelector("a").focus({ preventScroll: true });
    });
}

/** Create a menu that sets the URL's parameter `key`. `options` maps each value to its label, the default first. */
function createParameterSelect(label, key, options) {
  const selected = getParameters().get(key);
  const items = Object.entries(options).map(([value, text]) => new Option(text, value, false, value === selected));
  const onchange = (event) => navigate(buildUrl({ [key]: event.target.value }));
  return createElement("select", { ariaLabel: label, onchange }, items);
}

function createSummary(query, { total, understood }) {
  const isScored = hasScore(understood);
  const saveCsv = () => downloadFile("api/query.csv", "matches.csv", { json: { ...query, limit: 0 } });
  const sortOptions = { "": isScored ? "Best first" : "Newest first", time: "Oldest first" };
  const matchOptions = { "": "Hair only", appearance: "Hair and clothing" };
  return createElement(
    "div.view-heading.summary",
    createElement("h2", isScored ? formatCount(total, "match", "matches") : formatCount(total, "track")),
    createElement(
      "div.actions",
      understood.like && createParameterSelect("Compare", "match", matchOptions),
      total > 0 && [
        createParameterSelect("Order", "sort", sortOptions),
        createActionButton("button", "Save as CSV", saveCsv, "Saving…"),
      ],
    ),
  );
}

function createEmptyResult({ understood, failed_servers: failedServers, gaps, outages, uncovered }) {
  if (!hasScore(understood) && !toFilterParameters(understood).size && !failedServers.length) {
    const explanation = "People appear here once recordings have been indexed or cameras are being watched.";
    return createEmptyState("The index has no tracks yet", createElement("p", explanation));
  }

  const isIncomplete = [failedServers, gaps, outages, uncovered].some((list) => list.length > 0);
  return createEmptyState(
    isIncomplete ? "Nobody matches in the footage that could be searched" : "Nobody matches",
    createElement("p", "Try a longer period or more cameras. Lighting shifts colors, so try a similar color too."),
  );
}
