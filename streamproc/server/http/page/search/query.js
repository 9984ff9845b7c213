// Conversions between the URL's parameters and the API's query.

import { buildNewUrl, getHistoryState, getParameters } from "../router.js";
import { attributes, getServerTimestamp } from "../schema.js";
import { toIsoTime } from "../time.js";

const listAttributeNames = (isBoolean) =>
  attributes.filter((attribute) => attribute.is_boolean === isBoolean).map(({ name }) => name);

const LIST_KEYS = [...listAttributeNames(false), "camera", "like", "unlike"];
const BOOLEAN_KEYS = [...listAttributeNames(true), "include_stationary"];
const NUMBER_KEYS = ["min_score", "min_duration", "head"];
const TEXT_KEYS = ["text", "since", "until", "source", "region", "direction", "match", "sort"];

/** The keys that a description can set, and that the reply's `understood` returns in the form of a query. */
export const FILTER_KEYS = [
  ...attributes.map(({ name }) => name),
  "camera",
  "since",
  "until",
  "region",
  "direction",
  "min_duration",
  "source",
  "include_stationary",
];

/** Build the query that the URL describes. An invalid value is passed on, so that the server's error names it. */
export function buildQuery() {
  const parameters = getParameters();
  const { photo } = getHistoryState();
  if (parameters.has("photo") && !photo) {
    throw new Error("A link does not include its photo. Choose or drop it again, or remove it from the search.");
  }
  const getText = (key) => parameters.get(key)?.trim() || null;
  const getBoolean = (key) => ({ true: true, false: false })[getText(key)] ?? getText(key);
  const getNumber = (key) =>
    getText(key) && Number.isFinite(Number(getText(key))) ? Number(getText(key)) : getText(key);
  return Object.fromEntries([
    ...LIST_KEYS.map((key) => [key, parameters.getAll(key)]),
    ...BOOLEAN_KEYS.map((key) => [key, getBoolean(key)]),
    ...NUMBER_KEYS.map((key) => [key, getNumber(key)]),
    ...TEXT_KEYS.map((key) => [key, getText(key)]),
    ["now", getText("now") ?? toIsoTime(Math.ceil(getServerTimestamp()))],
    ["photo", parameters.has("photo") ? photo.split(",")[1] : null],
  ]);
}

/** Convert the filters of a reply's `understood` to URL parameters. */
export function toFilterParameters(understood) {
  const toStrings = (key) => {
    const value = understood[key];
    if (key === "region") return value?.join(",");
    if (key === "include_stationary") return value && "true";
    return [value ?? []].flat().map(String);
  };
  return new URLSearchParams(buildNewUrl(Object.fromEntries(FILTER_KEYS.map((key) => [key, toStrings(key)]))));
}

/** Return whether the search ranks by a score, which it does if it has a term or an example. */
export function hasScore(understood) {
  return Boolean(understood.like) || attributes.some(({ name }) => [understood[name] ?? []].flat().length > 0);
}
