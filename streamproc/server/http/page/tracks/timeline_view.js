// The view of the tracks that the URL's `tracks` parameter lists.

import { fetchJson, getTrackUrl } from "../api.js";
import { showAddToCaseDialog } from "../cases/dialog.js";
import { createElement, createEmptyState, createNotice, getElement, setChildren } from "../dom.js";
import { formatCount } from "../format.js";
import { buildNewUrl, buildUrl, createPageLink, getParameters, navigate } from "../router.js";
import { removeVerdicts } from "./review.js";
import { createTimeline } from "./timeline.js";

/** Return the track's record, or null if it has been deleted. */
async function fetchTrack(trackId, signal) {
  try {
    const { track } = await fetchJson(getTrackUrl(trackId), { signal });
    return track;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export async function showTimelineView(signal) {
  const requestedIds = [...new Set(getParameters().getAll("tracks"))];
  const tracks = (await Promise.all(requestedIds.map((trackId) => fetchTrack(trackId, signal)))).filter(Boolean);
  const trackIds = tracks.map((track) => track.id);
  const missingCount = requestedIds.length - tracks.length;
  const cameraCount = new Set(tracks.map((track) => track.camera)).size;

  function removeTrack({ id }) {
    removeVerdicts([id]);
    navigate(buildUrl({ tracks: trackIds.filter((trackId) => trackId !== id) }), { replace: true });
  }

  const createControls = (track) => createElement("button", { onclick: () => removeTrack(track) }, "Remove");
  const heading = createElement(
    "div.view-heading",
    createElement("h2", `Timeline: ${formatCount(tracks.length, "track")} on ${formatCount(cameraCount, "camera")}`),
    createElement(
      "div.actions",
      createPageLink("a.button", buildNewUrl({ like: trackIds, match: "appearance" }), "Find more"),
      createElement("button.primary", { onclick: () => showAddToCaseDialog(trackIds) }, "Add to case"),
    ),
  );
  setChildren(
    getElement("timeline"),
    tracks.length > 0 && heading,
    missingCount > 0 && createNotice(`Not shown: ${formatCount(missingCount, "track")} that the index no longer has.`),
    tracks.length
      ? createTimeline(tracks, createControls)
      : createEmptyState("No confirmed tracks", createElement("p", "Search, and confirm the tracks of one person.")),
  );
}
