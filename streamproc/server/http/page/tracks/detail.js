// The dialog of one track: opening it, keeping it current, and moving to its neighbors in the view behind it.

import { createSignalRenewer, fetchJson, getTrackUrl } from "../api.js";
import { createElement, createErrorNotice, getElement, setChildren } from "../dom.js";
import { subscribeToStatus } from "../live/status.js";
import { buildUrl, navigate } from "../router.js";
import { hasNextPage, loadNextPage } from "../search/results.js";
import { formatTrackStart } from "../time.js";
import { getVisibleCards } from "./card.js";
import { createPlayer } from "./player.js";
import { createRecordPanel } from "./record.js";
import { toggleVerdict } from "./review.js";

const dialog = getElement("detail");
const renewSignal = createSignalRenewer();
let openTrackId = null;

const listVisibleIds = () => [...new Set(getVisibleCards().map((card) => card.dataset.id))];

/** Open the track `trackId`, or close the dialog if it is null. */
export async function showDetail(trackId) {
  if (trackId === openTrackId) return;
  const signal = renewSignal();
  const previousId = openTrackId;
  openTrackId = trackId;
  setChildren(getElement("detail-body"));
  if (!trackId) {
    dialog.close();
    getVisibleCards()
      .find((card) => card.dataset.id === previousId)
      ?.focus();
    return;
  }
  if (!dialog.open) dialog.showModal();
  updateStepButtons();
  try {
    renderTrack(await fetchJson(getTrackUrl(trackId), { signal }), signal);
  } catch (error) {
    if (signal.aborted) return;
    setChildren(getElement("detail-title"), "Track");
    setChildren(getElement("detail-body"), createErrorNotice(error.message));
  }
}

function renderTrack(reply, signal) {
  const playerSlot = createElement("div");
  const recordPanel = createRecordPanel(reply.track, signal);
  const renewPlayerSignal = createSignalRenewer();
  const createCurrentPlayer = ({ track, pictures }) =>
    createPlayer(track, pictures, AbortSignal.any([signal, renewPlayerSignal()]));
  setChildren(getElement("detail-title"), `${reply.track.camera} · ${formatTrackStart(reply.track)}`);
  setChildren(getElement("detail-body"), playerSlot, recordPanel.element);
  setChildren(playerSlot, createCurrentPlayer(reply));
  if (!reply.track.live || reply.track.server) return;

  // A live track grows while its person is in view, and its clip is complete only afterwards.
  let latest = reply;
  let playerEndS = reply.track.end_s;
  subscribeToStatus(async ({ status, failure }) => {
    if (failure || !status.watching) return;
    latest = await fetchJson(getTrackUrl(reply.track.id), { signal }).catch(() => latest);
    const { id, end_s: endS } = latest.track;
    const isInView = status.in_view.includes(id);
    recordPanel.update(latest.track, isInView);
    if (isInView || endS === playerEndS || signal.aborted) return;
    playerEndS = endS;
    setChildren(playerSlot, createCurrentPlayer(latest));
  }, signal);
}

export function updateStepButtons() {
  const trackIds = listVisibleIds();
  const index = trackIds.indexOf(openTrackId);
  getElement("previous").ariaDisabled = index <= 0;
  getElement("next").ariaDisabled = index < 0 || (index === trackIds.length - 1 && !hasNextPage());
}

/** Open the track `offset` cards away from the open one, loading the next page of matches if necessary. */
async function openNeighbor(offset) {
  const trackId = openTrackId;
  const index = listVisibleIds().indexOf(trackId);
  if (index < 0) return;
  if (index + offset === listVisibleIds().length && hasNextPage()) {
    await loadNextPage().catch((error) => getElement("detail-body").prepend(createErrorNotice(error.message)));
  }
  const neighborId = listVisibleIds()[index + offset];
  if (neighborId && trackId === openTrackId) navigate(buildUrl({ track: neighborId }), { replace: true });
}

function handleKey(event) {
  const isTyping = event.target.closest("input:not([type=checkbox]), textarea, select, .form-dialog");
  if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  const offset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (offset && openTrackId && !event.target.matches("video")) openNeighbor(offset);
  const verdict = { y: "confirmed", n: "rejected" }[event.key.toLowerCase()];
  const trackId = openTrackId ?? event.target.closest("#matches .card")?.dataset.id;
  if (verdict && trackId) toggleVerdict(trackId, verdict);
}

export function initializeDetail() {
  getElement("previous").onclick = () => openNeighbor(-1);
  getElement("next").onclick = () => openNeighbor(1);
  dialog.onclose = () => openTrackId && !dialog.open && navigate(buildUrl(), { replace: true });
  addEventListener("keydown", handleKey);
}
