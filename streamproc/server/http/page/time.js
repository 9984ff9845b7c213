// Text for wall-clock times. A timestamp is in Unix seconds.
// Every time is shown in the server's zone, in which the server also reads the times that users type.

import { formatPosition, getFileName } from "./format.js";
import { timeZone } from "./schema.js";

function createFormatter(options) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
  return (timestamp) => format.format(1000 * timestamp);
}

export const parseTimestamp = (iso) => Date.parse(iso) / 1000;
export const formatDate = createFormatter({ day: "numeric", month: "short", year: "numeric" });
export const formatDayAndMonth = createFormatter({ day: "numeric", month: "short" });
export const formatClock = createFormatter({ timeStyle: "medium" });
export const formatHourAndMinute = createFormatter({ timeStyle: "short" });
export const formatDateTime = (timestamp) => `${formatDate(timestamp)}, ${formatClock(timestamp)}`;
export const formatIsoTime = (iso) => formatDateTime(parseTimestamp(iso));

const formatWithOffset = createFormatter({ timeZoneName: "longOffset" });
const formatNumericDate = createFormatter({ dateStyle: "short" });

/** Return the zone's UTC offset at `timestamp`, as "+01:00". */
export function getUtcOffset(timestamp) {
  return formatWithOffset(timestamp).split("GMT")[1] || "+00:00";
}

/** Format `timestamp` as ISO 8601 in the server's zone, truncated to the second. */
export function toIsoTime(timestamp) {
  const date = formatNumericDate(timestamp).split("/").reverse().join("-");
  return `${date}T${formatClock(timestamp)}${getUtcOffset(timestamp)}`;
}

/** Format a track's start: its wall-clock time if that is known, else its position in the recording. */
export function formatTrackStart(track) {
  if (track.started_at) return formatIsoTime(track.started_at);
  return `${formatPosition(track.start_s)} in ${getFileName(track.source)}`;
}

/** Format `seconds`, a position in the track's source, as a time of day if that is known. */
export function formatSourceTime(track, seconds) {
  if (!track.started_at) return formatPosition(seconds);
  return formatClock(parseTimestamp(track.started_at) + seconds - track.start_s);
}
