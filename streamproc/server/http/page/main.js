// Entry point: renders the view and the track that the URL names.

import { createSignalRenewer } from "./api.js";
import { showCasesView } from "./cases/view.js";
import { createErrorNotice, getElement, setChildren } from "./dom.js";
import { initializeNotifications, setViewTitle } from "./live/notifications.js";
import { startPolling } from "./live/status.js";
import { initializeLiveView, showLiveView } from "./live/view.js";
import { buildUrl, getHistoryState, getParameters, startRouter, updateHistoryEntry } from "./router.js";
import { timeZone } from "./schema.js";
import { initializeForm } from "./search/form.js";
import { initializePhotoInput } from "./search/photo.js";
import { initializeResults, saveCardCount, showSearchView } from "./search/results.js";
import { enableArrowKeys, getVisibleCards } from "./tracks/card.js";
import { initializeDetail, showDetail, updateStepButtons } from "./tracks/detail.js";
import { showTimelineView } from "./tracks/timeline_view.js";

// Each view has a <main> with its name as the id. `show(signal)` fills it; the signal aborts when the URL changes.
const VIEWS = {
  search: { tab: "search", show: showSearchView, getTitle: (parameters) => parameters.get("text") },
  timeline: { tab: "search", show: showTimelineView, getTitle: () => "Timeline" },
  cases: { tab: "cases", show: showCasesView, getTitle: (parameters) => parameters.get("case") ?? "Cases" },
  live: { tab: "live", show: showLiveView, getTitle: () => "Live" },
};

const renewSignal = createSignalRenewer();
let renderedKey = null;

async function showView(name, parameters) {
  const view = VIEWS[name];
  const signal = renewSignal();
  const { scrollY: savedScrollY = 0 } = getHistoryState();
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== name;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.id === `${view.tab}-tab` ? "page" : null;
  setViewTitle(view.getTitle(parameters));
  try {
    await view.show(signal);
  } catch (error) {
    if (!signal.aborted) setChildren(getElement(name), createErrorNotice(error.message));
  }
  if (signal.aborted) return;
  renderedKey = getViewKey(); // the view may have added to the URL
  if (name === "search") getElement("search-tab").href = buildUrl();
  scrollTo(0, savedScrollY);
  updateStepButtons();
}

/** The view stays as it is while only the open track changes. */
const getViewKey = () => buildUrl() + getHistoryState().photo;

function render({ reload = false, isNew = false }) {
  const parameters = getParameters();
  if (reload || getViewKey() !== renderedKey) {
    renderedKey = getViewKey();
    if (isNew) updateHistoryEntry({ scrollY: 0, cardCount: 0 });
    showView(Object.hasOwn(VIEWS, parameters.get("view")) ? parameters.get("view") : "search", parameters);
  } else {
    saveCardCount(); // more cards may have been loaded under another history entry of this view
  }
  showDetail(parameters.get("track"));
}

function initializeKeyboard() {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("textarea, input:not([type=checkbox], [type=radio])");
    if (event.key !== "/" || isTyping) return;
    event.preventDefault();
    getElement("form").elements.text.select();
    getElement("form").elements.text.focus();
  });
  getElement("skip").onclick = (event) => {
    event.preventDefault();
    (getVisibleCards()[0] ?? getElement("results")).focus();
  };
  document.querySelectorAll(".grid").forEach(enableArrowKeys);
}

getElement("time-zone").textContent = `Times in ${timeZone}`;
initializeKeyboard();
initializeForm();
initializePhotoInput();
initializeResults();
initializeDetail();
initializeLiveView();
initializeNotifications();
startRouter(render);
startPolling();
