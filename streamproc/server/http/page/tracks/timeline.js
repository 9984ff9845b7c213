// Tracks in time order across cameras: a chart with one lane for each camera, and a list.

import { createElement } from "../dom.js";
import { compareNames, formatDuration } from "../format.js";
import { createRouteLink } from "../router.js";
import { formatDateTime, formatTrackStart, parseTimestamp } from "../time.js";
import { formatDescription } from "./attributes.js";
import { createPortrait } from "./card.js";

const LIKENESS_STATEMENT =
  "These tracks share a likeness of hair and clothing. That is not identification: different people can look alike.";

const getStart = (track) => parseTimestamp(track.started_at);
const getDuration = (track) => track.end_s - track.start_s;
const getEnd = (track) => parseTimestamp(track.ended_at);

/** Sort by wall-clock time. Tracks without one come last, by recording and position. */
function sortByTime(tracks) {
  const dated = tracks.filter((track) => track.started_at);
  const undated = tracks.filter((track) => !track.started_at);
  dated.sort((a, b) => getStart(a) - getStart(b));
  undated.sort((a, b) => compareNames(a.source, b.source) || a.start_s - b.start_s);
  return [...dated, ...undated];
}

/** `tracks` are dated and sorted. */
function createChart(tracks) {
  const start = getStart(tracks[0]);
  const end = Math.max(start + 1, ...tracks.map(getEnd));
  const toPercent = (timestamp) => `${(100 * (timestamp - start)) / (end - start)}%`;
  const createMarker = (track) => {
    const marker = createRouteLink("a", { track: track.id }, { title: formatTrackStart(track) });
    marker.textContent = tracks.indexOf(track) + 1;
    marker.style.setProperty("--start", toPercent(getStart(track)));
    marker.style.width = toPercent(start + getEnd(track) - getStart(track));
    return marker;
  };
  const createLane = ([camera, cameraTracks]) => [
    createElement("b.line", { title: camera }, camera),
    createElement("div.markers", cameraTracks.map(createMarker)),
  ];
  const lanes = [...Map.groupBy(tracks, (track) => track.camera)].map(createLane);
  const ticks = [start, end].map((timestamp) => createElement("span", formatDateTime(timestamp)));
  return createElement("figure.timeline-chart.panel", lanes, createElement("div.axis", ticks));
}

/** Describe the time between two consecutive tracks, or return null if it is unknown. */
function createInterval(previous, track) {
  const isDated = previous.started_at && track.started_at;
  if (!isDated && previous.source !== track.source) return null;
  const seconds = isDated ? getStart(track) - getEnd(previous) : track.start_s - previous.end_s;
  if (seconds >= 0) return createElement("small.interval", `${formatDuration(seconds)} later`);
  const overlap = `In view together with the previous track for ${formatDuration(Math.min(-seconds, getDuration(track)))}`;
  if (previous.camera !== track.camera) return createElement("small.interval", overlap);
  return createElement("small.interval.warning", `${overlap} on the same camera, so this may be another person`);
}

/** Create the timeline of `tracks`, which is not empty. `createControls(track)` supplies each entry's controls. */
export function createTimeline(tracks, createControls) {
  const sorted = sortByTime(tracks);
  const dated = sorted.filter((track) => track.started_at);
  const createEntry = (track, index) => {
    const link = createRouteLink(
      "a",
      { track: track.id },
      { dataset: { id: track.id } },
      createPortrait(track),
      createElement(
        "div",
        createElement("b", `${index + 1}. ${track.camera}`),
        createElement("p", formatTrackStart(track)),
        createElement("small", `${formatDuration(getDuration(track))} in view · ${formatDescription(track)}`),
      ),
    );
    return createElement(
      "li",
      index > 0 && createInterval(sorted[index - 1], track),
      createElement("div.entry.panel", link, createControls(track)),
    );
  };
  return createElement(
    "div.timeline",
    createElement("p.notice.information", LIKENESS_STATEMENT),
    dated.length > 1 && createChart(dated),
    createElement("ol", sorted.map(createEntry)),
  );
}
