// Watch lists: listing, adding, pausing and removing them.

import { fetchJson, getImageUrl } from "../api.js";
import { createField, showFormDialog } from "../dialog.js";
import { createActionButton, createElement, getElement, setChildren, updateList } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { buildNewUrl, navigate } from "../router.js";
import { formatIsoTime } from "../time.js";
import { createPortrait } from "../tracks/card.js";
import { refreshStatus } from "./status.js";

const HOUR_S = 3600;
const EXPIRY_OPTIONS_S = {
  Never: "",
  "1 hour": HOUR_S,
  "8 hours": 8 * HOUR_S,
  "1 day": 24 * HOUR_S,
  "1 week": 168 * HOUR_S,
};
const DEFAULT_APPEARANCE_EXPIRY = "1 day"; // people change their clothes

const getWatchlistUrl = ({ name }) => `api/watchlists/${encodeURIComponent(name)}`;

function createCameraChoices() {
  const choices = createElement("fieldset.options");
  const createChoice = ({ name }) =>
    createElement("label", createElement("input", { type: "checkbox", name: "cameras", value: name }), name);
  const showCameras = ({ cameras }) => {
    const liveCameras = cameras.filter((camera) => camera.live);
    const legend = createElement("legend", "Cameras (all, if none is chosen)");
    setChildren(choices, liveCameras.length > 1 && [legend, liveCameras.map(createChoice)]);
  };
  fetchJson("api/cameras").then(showCameras, () => {}); // the watch list then covers every camera
  return choices;
}

/** Ask for a new watch list, from the appearance of `track` if one is given, else from a description. */
export async function showWatchlistDialog(track = null) {
  const createInput = (name, properties) => createElement("input", { name, autocomplete: "off", ...properties });
  const createNumberInput = (name, properties) =>
    createInput(name, { type: "number", min: 0, step: "any", ...properties });
  const expiryOptions = Object.entries(EXPIRY_OPTIONS_S).map(
    ([label, seconds]) => new Option(label, seconds, false, Boolean(track) && label === DEFAULT_APPEARANCE_EXPIRY),
  );

  async function addWatchlist(data) {
    const getNumber = (key) => (data.get(key) ? Number(data.get(key)) : undefined);
    const json = {
      name: data.get("name").trim(),
      text: data.get("text") ?? undefined,
      like: track?.id,
      cameras: data.getAll("cameras"),
      schedule: data
        .get("schedule")
        .split(";")
        .map((period) => period.trim())
        .filter(Boolean),
      threshold: getNumber("threshold"),
      cooldown_s: getNumber("cooldown_s"),
      expires_in_s: getNumber("expires_in_s"),
    };
    await fetchJson("api/watchlists", { json });
    refreshStatus();
  }

  const isAdded = await showFormDialog({
    title: track ? "Watch for this hair and clothing" : "Add a watch list",
    content: [
      track && createPortrait(track),
      createField("Name", createInput("name", { required: true })),
      !track &&
        createField("Description", createInput("text", { required: true, placeholder: "red jacket, blond hair" })),
      createCameraChoices(),
      createField("Schedule (optional)", createInput("schedule", { placeholder: "mon-fri 18:00-07:00; sat,sun" })),
      createElement(
        "div.field-row",
        createField("Expires after", createElement("select", { name: "expires_in_s" }, expiryOptions)),
        createField("Threshold", createNumberInput("threshold", { max: 1, placeholder: "default" })),
        createField("Cooldown (s)", createNumberInput("cooldown_s", { placeholder: "0" })),
      ),
    ],
    submitLabel: "Add",
    onSubmit: addWatchlist,
  });
  if (isAdded && track) navigate(buildNewUrl({ view: "live" }));
}

function removeWatchlist(watchlist) {
  const configuredNote = " It is in the configuration file, so it returns when the service restarts.";
  showFormDialog({
    title: `Remove the watch list ${watchlist.name}?`,
    content: createElement("p", "Its alerts are kept.", watchlist.configured && configuredNote),
    submitLabel: "Remove",
    isDestructive: true,
    onSubmit: () => fetchJson(getWatchlistUrl(watchlist), { method: "DELETE" }).then(refreshStatus),
  });
}

function describeConditions({ cameras, zones, schedule, threshold, cooldown_s: cooldownS, expires_at: expiresAt }) {
  const conditions = [
    cameras.join(", ") || "all cameras",
    zones.length && formatCount(zones.length, "zone"),
    schedule.join("; "),
    threshold !== null && `threshold ${threshold}`,
    cooldownS && `cooldown ${formatDuration(cooldownS)}`,
    expiresAt && `until ${formatIsoTime(expiresAt)}`,
  ];
  return conditions.filter(Boolean).join(" · ");
}

function createWatchlistRow(watchlist) {
  const { name, text, like, state, paused, error } = watchlist;
  const togglePaused = () =>
    fetchJson(getWatchlistUrl(watchlist), { method: "PATCH", json: { paused: !paused } }).then(refreshStatus);
  const onerror = (event) => event.target.remove();
  return createElement(
    "li.watchlist.panel",
    like && createElement("img", { src: getImageUrl(like, "thumbnail"), alt: "", onerror }),
    createElement(
      "div",
      createElement(
        "p",
        createElement("b", name),
        " ",
        createElement(state === "active" ? "small.good" : "small.warning", state),
      ),
      createElement("p", [text, like && "hair and clothing like a track"].filter(Boolean).join(", ")),
      createElement("small", describeConditions(watchlist)),
      error && createElement("p.bad", error),
    ),
    createElement(
      "div.actions",
      state !== "expired" && createActionButton("button", paused ? "Resume" : "Pause", togglePaused),
      createElement("button", { onclick: () => removeWatchlist(watchlist) }, "Remove"),
    ),
  );
}

export function renderWatchlists(watchlists) {
  updateList(getElement("watchlists"), watchlists, createWatchlistRow);
}
