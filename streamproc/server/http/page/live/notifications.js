// What draws attention in every view: the title, the tab's badge, the banner, the sound and desktop notifications.

import { createNotice, getElement, setChildren, updateList } from "../dom.js";
import { formatCount } from "../format.js";
import { buildNewUrl, navigate } from "../router.js";
import { formatIsoTime } from "../time.js";
import { formatDescription } from "../tracks/attributes.js";
import { subscribeToStatus } from "./status.js";

const TONE_FREQUENCIES_HZ = [880, 1175];
const TONE_S = 0.18;
const TONE_GAIN = 0.2;

const soundSwitch = getElement("sound");
const notificationSwitch = getElement("notify");
const title = { status: [], view: null };
let knownAlertIds = null; // null until the first status, whose alerts are not new
let audioContext = null;

function renderTitle() {
  document.title = [...title.status, title.view, "streamproc"].filter(Boolean).join(" · ");
}

export function setViewTitle(text) {
  title.view = text;
  renderTitle();
}

function renderIndicators({ status, failure }) {
  const alertCount = status?.unacknowledged ?? 0;
  const downCount = status?.cameras.filter((camera) => !camera.up).length ?? 0;
  const isStale = Boolean(failure || status.stalled);
  title.status = [
    alertCount && `(${alertCount}) ${alertCount === 1 ? "alert" : "alerts"}`,
    isStale ? "Server not responding" : downCount && `${formatCount(downCount, "camera")} down`,
  ];
  renderTitle();
  Object.assign(getElement("alert-count"), { hidden: !alertCount, textContent: alertCount });
  getElement("live-tab").classList.toggle("has-problem", isStale || downCount > 0);
  const lastUpdate = status?.watching ? ` No camera or alert has been updated since ${formatIsoTime(status.now)}.` : "";
  const problem = failure ? failure + lastUpdate : status.problem;
  for (const banner of document.querySelectorAll(".banner")) updateList(banner, problem ? [problem] : [], createNotice);
}

function playTones() {
  audioContext ??= new AudioContext();
  // A browser permits audio only after a user's gesture. Tones that are scheduled before one would play late.
  if (!navigator.userActivation.hasBeenActive) return;
  audioContext.resume();
  const gain = new GainNode(audioContext, { gain: TONE_GAIN });
  gain.connect(audioContext.destination);
  TONE_FREQUENCIES_HZ.forEach((frequency, index) => {
    const oscillator = new OscillatorNode(audioContext, { frequency });
    oscillator.connect(gain);
    oscillator.start(audioContext.currentTime + index * TONE_S);
    oscillator.stop(audioContext.currentTime + (index + 1) * TONE_S);
  });
}

/** It has no image, because the system's notification history would keep one after the track is forgotten. */
function showNotification({ id, watchlist, track }) {
  const notification = new Notification(`${watchlist} on ${track.camera}`, { body: formatDescription(track), tag: id });
  notification.onclick = () => {
    window.focus();
    navigate(buildNewUrl({ view: "live", track: track.id }));
  };
}

function announceNewAlerts({ status }) {
  if (!status) return;
  const newAlerts = status.alerts.filter((alert) => !alert.acknowledged && knownAlertIds?.has(alert.id) === false);
  knownAlertIds = new Set(status.alerts.map((alert) => alert.id)).union(knownAlertIds ?? new Set());
  if (newAlerts.length && soundSwitch.checked) playTones();
  if (notificationSwitch.checked) newAlerts.forEach(showNotification);
}

function showHint(text) {
  setChildren(getElement("notification-hint"), text && createNotice(text));
}

async function requestPermission() {
  const isGranted = (await window.Notification?.requestPermission()) === "granted";
  const reason = isSecureContext ? "allow them in this site's settings" : "they need HTTPS or a loopback address";
  showHint(!isGranted && `The browser blocks notifications: ${reason}.`);
  return isGranted;
}

export function initializeNotifications() {
  const getStorageKey = (input) => `streamproc.${input.id}`;
  const saveSwitch = (input) => localStorage.setItem(getStorageKey(input), input.checked);
  const wasChecked = (input) => localStorage.getItem(getStorageKey(input)) === "true";

  soundSwitch.checked = wasChecked(soundSwitch);
  notificationSwitch.checked = wasChecked(notificationSwitch) && window.Notification?.permission === "granted";
  soundSwitch.onchange = () => {
    saveSwitch(soundSwitch);
    if (soundSwitch.checked) playTones();
  };
  notificationSwitch.onchange = async () => {
    notificationSwitch.checked &&= await requestPermission();
    saveSwitch(notificationSwitch);
  };
  if (soundSwitch.checked) {
    showHint("Click anywhere on the page to let the browser play the alert sound.");
    addEventListener("click", () => showHint(null), { once: true });
  }
  subscribeToStatus(renderIndicators);
  subscribeToStatus(announceNewAlerts);
}
