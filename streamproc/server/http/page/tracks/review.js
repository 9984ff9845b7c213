// The user's verdicts on candidates, and the bar that acts on them.
// They are in sessionStorage and not in the URL, so that Back does not undo them.

import { getImageUrl } from "../api.js";
import { showAddToCaseDialog } from "../cases/dialog.js";
import { createElement, getElement, setChildren } from "../dom.js";
import { buildNewUrl, buildUrl, createPageLink, createRouteLink, getParameters, navigate } from "../router.js";

const STORAGE_KEY = "streamproc.verdicts";
const MAX_THUMBNAILS = 8;

/** Return {trackId: "confirmed" | "rejected" | null}. The current search's examples count unless overridden. */
function getVerdicts() {
  const parameters = getParameters();
  return Object.fromEntries([
    ...parameters.getAll("like").map((trackId) => [trackId, "confirmed"]),
    ...parameters.getAll("unlike").map((trackId) => [trackId, "rejected"]),
    ...Object.entries(JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {}),
  ]);
}

function listTrackIds(verdict) {
  const verdicts = getVerdicts();
  return Object.keys(verdicts).filter((trackId) => verdicts[trackId] === verdict);
}

export function setVerdict(trackId, verdict) {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ ...getVerdicts(), [trackId]: verdict }));
  renderReview();
}

export function toggleVerdict(trackId, verdict) {
  setVerdict(trackId, getVerdicts()[trackId] === verdict ? null : verdict);
}

/** Remove the verdicts on `trackIds`, and return the URL of the current search without them as examples. */
export function removeVerdicts(trackIds) {
  const remaining = Object.entries(getVerdicts()).filter(([trackId]) => !trackIds.includes(trackId));
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(remaining)));
  const listOthers = (name) =>
    getParameters()
      .getAll(name)
      .filter((trackId) => !trackIds.includes(trackId));
  return buildUrl({ like: listOthers("like"), unlike: listOthers("unlike") });
}

export function createVerdictButtons(trackId) {
  const currentVerdict = getVerdicts()[trackId];
  const createButton = (verdict, label, symbol, key) =>
    createElement(
      `button.${verdict}`,
      {
        ariaPressed: currentVerdict === verdict,
        ariaKeyShortcuts: key,
        title: `${label} (${key})`,
        dataset: { trackId, verdict },
        onclick: () => toggleVerdict(trackId, verdict),
      },
      createElement("span", { ariaHidden: true }, `${symbol} `),
      label,
    );
  return createElement(
    "div.verdicts",
    createButton("confirmed", "Confirm", "✓", "Y"),
    createButton("rejected", "Reject", "✕", "N"),
  );
}

/** Search again from the verdicts. The first confirmed tracks replace a description, to search every camera. */
function rankAgain() {
  const examples = { like: listTrackIds("confirmed"), unlike: listTrackIds("rejected") };
  const parameters = getParameters();
  const isExampleSearch = parameters.has("like") || parameters.has("photo");
  const keepsFilters = isExampleSearch || !examples.like.length;
  navigate(keepsFilters ? buildUrl(examples) : buildNewUrl({ ...examples, match: "appearance" }));
}

function createThumbnail(trackId) {
  const image = createElement("img", { src: getImageUrl(trackId, "thumbnail"), alt: "Confirmed track" });
  return createRouteLink("a", { track: trackId }, image);
}

/** Update every verdict button, and the bar. */
export function renderReview() {
  const verdicts = getVerdicts();
  for (const button of document.querySelectorAll("[data-verdict]")) {
    button.ariaPressed = verdicts[button.dataset.trackId] === button.dataset.verdict;
  }
  const [confirmed, rejected] = [listTrackIds("confirmed"), listTrackIds("rejected")];
  const timelineUrl = buildNewUrl({ view: "timeline", tracks: confirmed });
  const clearVerdicts = () => navigate(removeVerdicts(Object.keys(verdicts)), { replace: true, reload: true });
  getElement("review").hidden = !confirmed.length && !rejected.length;
  setChildren(
    getElement("review"),
    createElement("div.thumbnails", confirmed.slice(-MAX_THUMBNAILS).map(createThumbnail)),
    createElement("p", `${confirmed.length} confirmed, ${rejected.length} rejected`),
    createElement(
      "div.actions",
      createElement("button.primary", { onclick: rankAgain }, "Rank again"),
      confirmed.length > 0 && [
        createPageLink("a.button", timelineUrl, "Timeline"),
        createElement("button", { onclick: () => showAddToCaseDialog(confirmed) }, "Add to case"),
      ],
      createElement("button", { onclick: clearVerdicts }, "Clear"),
    ),
  );
}
