// The active filters and examples, as removable chips.

import { getImageUrl } from "../api.js";
import { createElement, getElement, setChildren } from "../dom.js";
import { formatCount } from "../format.js";
import { buildUrl, getHistoryState, getParameters, navigate } from "../router.js";
import { attributes } from "../schema.js";
import { formatIsoTime } from "../time.js";
import { createColorDot, formatTerm, getSwatchColor, isColorAttribute } from "../tracks/attributes.js";
import { removeVerdicts } from "../tracks/review.js";
import { FILTER_KEYS, toFilterParameters } from "./query.js";

const formatTime = (text) => (/^\d{4}-.*T.*[+-]\d\d:\d\d$/.test(text) && Date.parse(text) ? formatIsoTime(text) : text);

const FILTER_LABELS = {
  camera: (names) => `camera ${names.join(" or ")}`,
  since: ([time]) => `from ${formatTime(time)}`,
  until: ([time]) => `until ${formatTime(time)}`,
  region: () => "in a region",
  direction: ([direction]) => `moving ${direction}`,
  min_duration: ([seconds]) => `in view for ${seconds} s or more`,
  source: ([text]) => `file name contains ${text}`,
  include_stationary: () => "with stationary tracks",
};

function createChip(label, getRemovalUrl, ...icons) {
  const onclick = () => navigate(getRemovalUrl());
  const button = createElement("button", { onclick, ariaLabel: `Remove: ${label}`, title: "Remove" }, "✕");
  return createElement("li.chip", icons, createElement("span", label), button);
}

/** Return the URL without the filter `key`. If the description set it, its other terms become explicit filters. */
function buildUrlWithout(key, filters) {
  if (getParameters().has(key)) return buildUrl({ [key]: null });
  const explicitFilters = Object.fromEntries(FILTER_KEYS.map((name) => [name, filters.getAll(name)]));
  return buildUrl({ ...explicitFilters, text: null, [key]: null });
}

function createFilterChip(key, filters) {
  const values = filters.getAll(key);
  const attribute = attributes.find(({ name }) => name === key);
  const getRemovalUrl = () => buildUrlWithout(key, filters);
  if (!attribute) return createChip(FILTER_LABELS[key](values), getRemovalUrl);
  const label = formatTerm(attribute, attribute.is_boolean ? values[0] === "true" : values);
  const dots = isColorAttribute(attribute) && values.map((value) => createColorDot(getSwatchColor(attribute, value)));
  return createChip(label, getRemovalUrl, dots);
}

function createExampleChips(parameters) {
  const createImage = (src) => src && createElement("img", { src, alt: "" });
  const createTrackChip = (trackId) =>
    createChip("like this track", () => removeVerdicts([trackId]), createImage(getImageUrl(trackId, "thumbnail")));
  const rejectedIds = parameters.getAll("unlike");
  const removePhoto = () => buildUrl({ photo: null, head: null });
  return [
    parameters.getAll("like").map(createTrackChip),
    parameters.has("photo") &&
      createChip(`like ${parameters.get("photo")}`, removePhoto, createImage(getHistoryState().photo)),
    rejectedIds.length > 0 &&
      createChip(`unlike ${formatCount(rejectedIds.length, "rejected track")}`, () => removeVerdicts(rejectedIds)),
  ];
}

/** Show the filters as the server `understood` them, or as the URL gives them if the query failed. */
export function renderChips(understood = null) {
  const parameters = getParameters();
  const filters = understood ? toFilterParameters(understood) : parameters;
  const minScore = parameters.get("min_score");
  setChildren(
    getElement("chips"),
    createExampleChips(parameters),
    FILTER_KEYS.filter((key) => filters.has(key)).map((key) => createFilterChip(key, filters)),
    minScore && createChip(`score ${minScore} or more`, () => buildUrl({ min_score: null })),
  );
}
