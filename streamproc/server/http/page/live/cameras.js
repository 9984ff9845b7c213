// The cameras' images and health, and their outages.

import { fetchJson } from "../api.js";
import { createElement, getElement, setChildren, updateList } from "../dom.js";
import { capitalize, formatCount, formatDuration } from "../format.js";
import { buildNewUrl } from "../router.js";
import { formatIsoTime } from "../time.js";

const OUTAGE_REFRESH_MS = 10_000;

let lastOutageRequest = { cameraStates: null, timeMs: 0 };

function createCameraTile({ camera: name }) {
  return createElement(
    "li.camera.panel",
    createElement("div.camera-image", createElement("img", { alt: "", loading: "lazy" })),
    createElement("p.camera-title", createElement("b.line", { title: name }, name), createElement("span.state")),
    createElement("div.camera-details"),
  );
}

function describeCamera(camera) {
  const counters = [
    `lag ${camera.lag_s.toFixed(2)} s`,
    formatCount(camera.tracks, "track"),
    camera.frames_dropped && `${formatCount(camera.frames_dropped, "frame")} dropped`,
    camera.reconnects && formatCount(camera.reconnects, "reconnect"),
    camera.recording !== "off" && `recording (${camera.recording})`,
  ];
  return camera.up ? counters.filter(Boolean).join(" · ") : `Down since ${formatIsoTime(camera.since)}`;
}

function updateCameraTile(tile, camera, isStale) {
  const state = isStale ? "unknown" : camera.up ? "up" : "down";
  tile.dataset.state = state;
  tile.querySelector(".state").textContent = state;
  setChildren(
    tile.querySelector(".camera-details"),
    !isStale && createElement("small", describeCamera(camera)),
    !isStale && camera.reason && createElement(camera.up ? "p.warning" : "p.bad", capitalize(camera.reason)),
  );
  // An image that is still loading, or is off screen and so has not started to, is not replaced.
  const image = tile.querySelector("img");
  const url = `api/live/image${buildNewUrl({ camera: camera.camera, version: camera.image_at })}`;
  if (camera.image_at && image.complete && image.getAttribute("src") !== url) image.src = url;
}

/** `isStale` means that the service has stopped reporting, so the cameras' states are unknown. */
export function renderCameras(cameras, isStale) {
  const tiles = updateList(getElement("health"), cameras, createCameraTile, ({ camera }) => camera);
  tiles.forEach((tile, index) => updateCameraTile(tile, cameras[index], isStale));
}

function createOutageRow({ camera, started_at: startedAt, ended_at: endedAt, seconds, reason }) {
  const end = endedAt ? `${formatIsoTime(endedAt)} (${formatDuration(seconds)})` : "now";
  return createElement(
    "li",
    createElement("p", createElement("b", camera), " ", createElement(endedAt ? "span" : "span.bad", reason)),
    createElement("small", `${formatIsoTime(startedAt)} to ${end}`),
  );
}

/** Reload the outages if a camera's state has changed or they are older than OUTAGE_REFRESH_MS. */
export async function renderOutages(cameras, signal) {
  const cameraStates = JSON.stringify(cameras.map(({ up, since }) => [up, since]));
  const isRecent = performance.now() - lastOutageRequest.timeMs < OUTAGE_REFRESH_MS;
  if (isRecent && cameraStates === lastOutageRequest.cameraStates) return;
  const { outages } = await fetchJson("api/outages", { signal });
  lastOutageRequest = { cameraStates, timeMs: performance.now() };
  updateList(getElement("outages"), outages, createOutageRow);
}
