// All matches over time, and below them the periods in which each camera has no coverage.
// The axis is in Unix seconds, or in seconds of the recording if no match has a wall-clock time.

import { createElement, getElement, setChildren } from "../dom.js";
import { compareNames, formatCount, formatPosition } from "../format.js";
import { createRouteLink } from "../router.js";
import { getServerTimestamp } from "../schema.js";
import { formatClock, formatDate, formatDayAndMonth, formatHourAndMinute, parseTimestamp, toIsoTime } from "../time.js";

const TICK_FRACTIONS = [0, 0.25, 0.5, 0.75, 1];
const MAX_RANGE_WITH_SECONDS_S = 20 * 60;
const MAX_RANGE_WITH_TIMES_S = 10 * 86_400;

/** Return every period without coverage as {camera, reason, start, end}. */
function listUncoveredSpans({ outages, gaps, uncovered, histogram }) {
  if (!histogram.started_at) {
    const undatedGaps = gaps.filter((gap) => !gap.started_at);
    return undatedGaps.map((gap) => ({ ...gap, start: gap.start_s, end: gap.end_s ?? Infinity }));
  }
  const toSpan = (period, defaultEnd) => ({
    ...period,
    start: parseTimestamp(period.started_at),
    end: parseTimestamp(period.ended_at ?? defaultEnd),
  });
  return [
    ...[...outages, ...uncovered].map((period) => toSpan(period, toIsoTime(getServerTimestamp()))),
    ...gaps.filter((gap) => gap.started_at).map((gap) => toSpan(gap, gap.started_at)),
  ];
}

/** Return the bins that have matches, as {start, end, count}. The last one is cut off at the end of the period. */
function listBins({ histogram, understood }) {
  const periodEnd = understood.until ? parseTimestamp(understood.until) : Infinity;
  const toBin = (count, index) => {
    const start = histogram.start + index * histogram.step_s;
    return { start, end: Math.min(start + histogram.step_s, periodEnd), count };
  };
  return histogram.counts.map(toBin).filter(({ start, end, count }) => count > 0 && start < end);
}

/** Choose the axis. An open period extends past the matches, to show an outage just before or after them. */
function computeAxis({ histogram, understood }, bins, spans) {
  const binsStart = histogram.start;
  const lastBinEnd = bins.at(-1)?.end ?? Math.max(binsStart + 1, getServerTimestamp());
  const binsEnd = understood.until ? parseTimestamp(understood.until) : lastBinEnd;
  const length = binsEnd - binsStart;
  const minStart = understood.since ? binsStart : binsStart - length / 2;
  const maxEnd = understood.until ? binsEnd : binsEnd + length / 2;
  const visibleSpans = spans.filter(({ start, end }) => end >= minStart && start <= maxEnd);
  const start = Math.max(minStart, Math.min(binsStart, ...visibleSpans.map((span) => span.start)));
  const end = Math.min(maxEnd, Math.max(binsEnd, ...visibleSpans.map((span) => span.end)));
  return { start, end, visibleSpans, isDated: Boolean(histogram.started_at) };
}

const isWithinOneDay = ({ start, end }) => formatDate(start) === formatDate(end);

function formatAxisTime(axis, time) {
  if (!axis.isDated) return formatPosition(time);
  const rangeS = axis.end - axis.start;
  if (rangeS > MAX_RANGE_WITH_TIMES_S) return formatDate(time);
  const clock = rangeS > MAX_RANGE_WITH_SECONDS_S ? formatHourAndMinute(time) : formatClock(time);
  return isWithinOneDay(axis) ? clock : `${formatDayAndMonth(time)} ${clock}`;
}

function positionOnAxis(element, axis, start, end) {
  const toPercent = (time) => 100 * Math.min(Math.max((time - axis.start) / (axis.end - axis.start), 0), 1);
  element.style.left = `${toPercent(start)}%`;
  element.style.width = `${toPercent(end) - toPercent(start)}%`;
  return element;
}

function createBars(axis, bins) {
  const maxCount = Math.max(...bins.map((bin) => bin.count));
  const createBar = ({ start, end, count }) => {
    const properties = { title: `${formatCount(count, "track")} from ${formatAxisTime(axis, start)}`, tabIndex: -1 };
    const column = createElement("i");
    column.style.height = `max(3px, ${(100 * count) / maxCount}%)`;
    const bar = axis.isDated
      ? createRouteLink("a", { since: toIsoTime(start), until: toIsoTime(end) }, properties, column)
      : createElement("span", properties, column);
    return positionOnAxis(bar, axis, start, end);
  };
  return createElement("div.bars", { ariaHidden: true }, bins.map(createBar));
}

function createLane(axis, camera, spans) {
  const createSpan = ({ start, end, reason }) => {
    const title = `From ${formatAxisTime(axis, Math.max(start, axis.start))}: ${reason}`;
    return positionOnAxis(createElement("span.uncovered", { title }), axis, start, end);
  };
  const reasons = [...new Set(spans.map((span) => span.reason))].join(", ");
  return createElement("div.lane", spans.map(createSpan), createElement("b.line", `${camera}: ${reasons}`));
}

function createCaption(axis, { counts, undated }) {
  let title = "Matches by position in their recording";
  if (axis.isDated) title = isWithinOneDay(axis) ? `Matches on ${formatDate(axis.start)}` : "Matches over time";
  const canZoom = axis.isDated && counts.some(Boolean);
  const hint = undated
    ? `Without ${formatCount(undated, "track")} of unknown time`
    : canZoom && "Choose a bar to zoom in";
  return createElement("figcaption", createElement("span", title), createElement("span", hint));
}

export function renderHistogram(reply) {
  const bins = listBins(reply);
  const axis = computeAxis(reply, bins, listUncoveredSpans(reply));
  const spansByCamera = [...Map.groupBy(axis.visibleSpans, (span) => span.camera)];
  const lanes = spansByCamera.sort(([a], [b]) => compareNames(a, b)).map((entry) => createLane(axis, ...entry));
  const tickTimes = TICK_FRACTIONS.map((fraction) => axis.start + fraction * (axis.end - axis.start));
  const ticks = tickTimes.map((time) => createElement("span", formatAxisTime(axis, time)));
  getElement("histogram").hidden = !reply.total && !(axis.isDated && lanes.length);
  setChildren(
    getElement("histogram"),
    createCaption(axis, reply.histogram),
    createBars(axis, bins),
    createElement("div.lanes", lanes),
    createElement("div.axis", ticks),
  );
}
