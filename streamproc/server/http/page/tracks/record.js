// The panel beside a track's clip: its attributes, alerts and cases, and the actions on it.

import { downloadFile, fetchJson, getTrackUrl } from "../api.js";
import { showAddToCaseDialog } from "../cases/dialog.js";
import { showFormDialog, showMessageDialog } from "../dialog.js";
import {
  createActionButton,
  createDefinitionList,
  createElement,
  createErrorNotice,
  createNotice,
  setChildren,
  updateList,
} from "../dom.js";
import { formatDuration, formatPosition } from "../format.js";
import { createAlertNotice } from "../live/alerts.js";
import { showWatchlistDialog } from "../live/watchlists.js";
import { buildNewUrl, createPageLink, navigate } from "../router.js";
import { formatDateTime, getUtcOffset, parseTimestamp } from "../time.js";
import { createAttributeTable } from "./attributes.js";
import { createPortrait } from "./card.js";
import { createVerdictButtons, removeVerdicts } from "./review.js";

/** The offset distinguishes the two occurrences of a time when daylight saving ends. */
const formatWithOffset = (timestamp) => `${formatDateTime(timestamp)} UTC${getUtcOffset(timestamp)}`;

function createFacts(track, isInView) {
  return createDefinitionList({
    Camera: track.camera,
    Server: track.server,
    From: track.started_at ? formatWithOffset(parseTimestamp(track.started_at)) : "recording time unknown",
    "In view": formatDuration(track.end_s - track.start_s) + (isInView ? ", and still in view" : ""),
    Motion: track.stationary && "stationary, like a poster or a lamp",
    Source: track.source,
    Position: !track.live && `${formatPosition(track.start_s)} to ${formatPosition(track.end_s)}`,
    Track: track.id,
  });
}

async function forgetTrack(trackId) {
  let remainingFiles;
  const isForgotten = await showFormDialog({
    title: "Forget this track?",
    content: createElement(
      "p",
      "Its record, images and alerts are erased permanently, and it is removed from every case. ",
      "Indexed video files are not changed.",
    ),
    submitLabel: "Forget",
    isDestructive: true,
    onSubmit: async () => {
      const reply = await fetchJson(getTrackUrl(trackId), { method: "DELETE" });
      remainingFiles = reply.remaining_footage;
    },
  });
  if (!isForgotten) return;
  navigate(removeVerdicts([trackId]), { replace: true, reload: true });
  if (!remainingFiles.length) return;
  const files = createElement(
    "ul",
    remainingFiles.map((path) => createElement("li", createElement("code", path))),
  );
  showMessageDialog("The track is forgotten", [createElement("p", "These video files still show the person:"), files]);
}

function createActions(track, onCaseChange) {
  const similarUrl = buildNewUrl({ like: track.id, match: "appearance" });
  const similarLink = createPageLink("a.button.primary", similarUrl, "More like this");
  if (track.server) {
    const note = `Export, cases and Forget are on the page of server ${track.server}.`;
    return createElement("div.actions", similarLink, createNotice(note));
  }
  const exportTrack = () => downloadFile(getTrackUrl(track.id, "/export"), `${track.id}.zip`);
  const addToCase = () => showAddToCaseDialog([track.id], { opensCase: false }).then(onCaseChange);
  return createElement(
    "div.actions",
    similarLink,
    createElement("button", { onclick: addToCase }, "Add to case"),
    createActionButton("button", "Export", exportTrack, "Exporting…"),
    createElement("button", { onclick: () => showWatchlistDialog(track) }, "Watch for"),
    createElement("button.danger", { onclick: () => forgetTrack(track.id) }, "Forget"),
  );
}

function createCaseLine({ name }) {
  return createElement("p", "In case ", createPageLink("a", buildNewUrl({ view: "cases", case: name }), name));
}

/** Return the panel's `element`, and `update(track, isInView)` for a live track that has changed. */
export function createRecordPanel(track, signal) {
  const [alerts, subject, cases, facts] = Array.from({ length: 4 }, () => createElement("div.stack"));

  /** Fill `list` with the items that `api/${key}` has for this track. */
  async function loadRelated(list, key, createItem, getKey) {
    if (track.server) return;
    try {
      const reply = await fetchJson(`api/${key}?${new URLSearchParams({ track: track.id })}`, { signal });
      updateList(list, reply[key], createItem, getKey);
    } catch (error) {
      setChildren(list, createErrorNotice(error.message));
    }
  }
  const getAlertKey = ({ id, acknowledged, overturned }) => [id, acknowledged, overturned];
  const loadAlerts = () => loadRelated(alerts, "alerts", (alert) => createAlertNotice(alert, loadAlerts), getAlertKey);
  const loadCases = () => loadRelated(cases, "cases", createCaseLine);

  function update(current, isInView = false) {
    const createSubject = () => createElement("div.stack", createPortrait(current), createAttributeTable(current));
    updateList(subject, [[current.best_s, current.hair, current.clothing]], createSubject);
    updateList(facts, [[current.end_s, isInView]], () => createFacts(current, isInView));
    if (current.live) loadAlerts();
  }

  update(track);
  loadCases();
  const controls = [createVerdictButtons(track.id), createActions(track, loadCases)];
  return { element: createElement("div.record.stack", alerts, subject, controls, cases, facts), update };
}
