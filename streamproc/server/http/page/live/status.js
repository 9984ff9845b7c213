// Polls the live service's status, in every view.

import { fetchJson } from "../api.js";

// Their sum bounds the time for which a hung server can appear healthy.
const POLL_INTERVAL_MS = 1000;
const TIMEOUT_MS = 3000;

const listeners = new Set();
let latest = null;
let endDelay = () => {};

/**
 * Call `listener({status, failure})` after each poll, until `signal` aborts. `status` is the last reply of
 * /api/live, or null if there has been none. `failure` is a message if the last poll failed, so `status` is stale.
 */
export function subscribeToStatus(listener, signal = null) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  if (latest) listener(latest);
}

export const getLatestStatus = () => latest?.status ?? null;

/** Poll without waiting for the interval, to show the effect of an action. */
export const refreshStatus = () => endDelay();

async function pollStatus() {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    return { status: await fetchJson("api/live", { signal, priority: "high" }), failure: null };
  } catch (error) {
    const failure = signal.aborted ? "The server is not responding." : error.message;
    return { status: latest?.status ?? null, failure };
  }
}

export async function startPolling() {
  for (;;) {
    latest = await pollStatus();
    // Each listener runs in a task of its own, so that an exception in one does not end the polling.
    for (const listener of listeners) queueMicrotask(() => listener(latest));
    await new Promise((resolve) => {
      endDelay = resolve;
      setTimeout(resolve, POLL_INTERVAL_MS);
    });
  }
}
