// Requests to the server. A failure is thrown as an Error whose message is meant for the user.

import { createElement } from "./dom.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

export const getTrackUrl = (trackId, suffix = "") => `api/tracks/${encodeURIComponent(trackId)}${suffix}`;
export const getImageUrl = (trackId, name) => getTrackUrl(trackId, `/pictures/${name}`);

/** Send a request, and return the Response if it succeeded. `json` is sent as the body, by default with POST. */
export async function sendRequest(path, { json, ...options } = {}) {
  const body = json && { method: "POST", body: JSON.stringify(json), headers: { "Content-Type": "application/json" } };
  // fetch() rejects a relative URL if the page's own URL contains credentials.
  const url = new URL(path, location.origin + location.pathname);
  let response;
  try {
    response = await fetch(url, { ...body, ...options });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Check that streamproc is still running.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, details: error });
}

export async function fetchJson(path, options) {
  const response = await sendRequest(path, options);
  return response.json();
}

/** Save a response as `filename`. Unlike a link to it, this reports errors and resolves when the file is complete. */
export async function downloadFile(path, filename, options) {
  const response = await sendRequest(path, options);
  const href = URL.createObjectURL(await response.blob());
  createElement("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/** Return a function that aborts the signal that it returned last, and returns a new one. */
export function createSignalRenewer() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
