// The live view: alerts, cameras, watch lists, outages and new tracks.

import { createElement, createErrorNotice, getElement, updateList } from "../dom.js";
import { createCard } from "../tracks/card.js";
import { getTrackKey, initializeAlerts, renderAlerts, updateDuration } from "./alerts.js";
import { renderCameras, renderOutages } from "./cameras.js";
import { subscribeToStatus } from "./status.js";
import { renderWatchlists, showWatchlistDialog } from "./watchlists.js";

function renderNewTracks(status) {
  const tracks = status.arrivals.map(({ track }) => track);
  const createTrackCard = (track) => createCard(track, { details: createElement("small.duration") });
  const cards = updateList(getElement("arrivals"), tracks, createTrackCard, getTrackKey);
  cards.forEach((card, index) => updateDuration(card, tracks[index], status));
}

async function renderStatus({ status, failure }, signal) {
  if (!status) return;
  const isStale = Boolean(failure || status.stalled);
  const currentStatus = isStale ? { ...status, in_view: [] } : status;
  getElement("live").dataset.watching = status.watching;
  renderCameras(status.cameras, isStale);
  renderWatchlists(status.watchlists);
  renderNewTracks(currentStatus);
  let errorMessages = [];
  try {
    await Promise.all([renderAlerts(currentStatus, signal), failure || renderOutages(status.cameras, signal)]);
  } catch (error) {
    if (!signal.aborted && !failure) errorMessages = [error.message]; // the banner reports a failed poll
  }
  updateList(getElement("live-errors"), errorMessages, createErrorNotice);
}

export function showLiveView(signal) {
  subscribeToStatus((update) => document.hidden || renderStatus(update, signal), signal);
}

export function initializeLiveView() {
  initializeAlerts();
  getElement("add-watchlist").onclick = () => showWatchlistDialog();
}
