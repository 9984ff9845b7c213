// Stored alerts: as cards in the live view, and as notices on their track.

import { fetchJson } from "../api.js";
import { createActionButton, createElement, getElement, runAction, updateList } from "../dom.js";
import { formatDuration } from "../format.js";
import { buildNewUrl } from "../router.js";
import { formatIsoTime } from "../time.js";
import { createCard } from "../tracks/card.js";
import { refreshStatus } from "./status.js";

const PAGE_SIZE = 24; // as many as /api/live includes
const OVERTURNED_TEXT = "Overturned: later frames do not match";

let alertLimit = PAGE_SIZE;

const getAlertUrl = (alert, suffix) => `api/alerts/${encodeURIComponent(alert.id)}/${suffix}`;

function createAcknowledgeControl(alert, onAcknowledged) {
  if (alert.acknowledged) {
    return createElement("small", { title: formatIsoTime(alert.acknowledged_at) }, "✓ Acknowledged");
  }
  return createActionButton("button", "Acknowledge", async () => {
    await fetchJson(getAlertUrl(alert, "acknowledge"), { method: "POST" });
    onAcknowledged();
  });
}

export function createAlertNotice(alert, onAcknowledged) {
  return createElement(
    alert.acknowledged ? "div.alert-notice" : "div.alert-notice.unacknowledged",
    createElement("p", createElement("b", `Alert: ${alert.watchlist}`), ` at ${formatIsoTime(alert.at)}`),
    alert.overturned && createElement("p", OVERTURNED_TEXT),
    createAcknowledgeControl(alert, onAcknowledged),
  );
}

function createAlertCard(alert) {
  const card = createCard(alert.track, {
    badge: alert.watchlist,
    details: [
      createElement("small.duration"),
      alert.overturned && createElement("small.warning", OVERTURNED_TEXT),
      !alert.stored && createElement("small.warning", "Not stored yet: the disk is full"),
    ],
    footer: createElement("div.card-footer", createAcknowledgeControl(alert, refreshStatus)),
  });
  card.classList.toggle("unacknowledged", !alert.acknowledged);
  if (!alert.stored) card.querySelector(".head img").src = getAlertUrl(alert, "image");
  return card;
}

/** Return the values that a track's card shows. The duration is not among them, because it is updated in place. */
export const getTrackKey = (track) => [track.id, track.best_s, track.hair, track.clothing];

export function updateDuration(card, track, status) {
  const isInView = status.in_view.includes(track.id);
  const duration = formatDuration(track.end_s - track.start_s);
  const element = card.querySelector(".duration");
  element.textContent = isInView ? `● in view for ${duration}` : `${duration} in view`;
  element.classList.toggle("good", isInView);
}

async function listAlerts(status, signal) {
  const isFiltered = getElement("unacknowledged-only").checked;
  if (!isFiltered && alertLimit === PAGE_SIZE) return status.alerts;
  const parameters = buildNewUrl({ limit: alertLimit, acknowledged: isFiltered && "false" });
  const { alerts } = await fetchJson(`api/alerts${parameters}`, { signal });
  return alerts;
}

export async function renderAlerts(status, signal) {
  const alerts = await listAlerts(status, signal);
  const getKey = (alert) => [alert.id, alert.acknowledged, alert.overturned, alert.stored, getTrackKey(alert.track)];
  const cards = updateList(getElement("alerts"), alerts, createAlertCard, getKey);
  cards.forEach((card, index) => updateDuration(card, alerts[index].track, status));
  getElement("older-alerts").hidden = alerts.length < alertLimit;
  getElement("acknowledge-all").hidden = !status.unacknowledged || !alerts.length;
  // Limited to the newest alert on screen, so that one which arrives during the click is not acknowledged unseen.
  getElement("acknowledge-all").onclick = (event) =>
    runAction(event.currentTarget, async () => {
      await fetchJson("api/alerts/acknowledge", { json: { through: alerts[0].id } });
      refreshStatus();
    });
}

export function initializeAlerts() {
  getElement("unacknowledged-only").onchange = refreshStatus;
  getElement("older-alerts").onclick = () => {
    alertLimit += PAGE_SIZE;
    refreshStatus();
  };
}
