// The path and head box of a track, drawn over its frame or clip. Coordinates are in pixels of the source.

import { createSvgElement, setAttributes } from "../dom.js";

const BOX_MARGIN = 0.12; // of the head's width, so that the outline covers no hair
const MASK_ID = "outside-head";
const TIME_TOLERANCE_S = 0.1;
const ARROW_LENGTH = 0.016; // of the frame's longer side

/** Interpolate `path`, rows of [seconds, x1, y1, x2, y2], at `seconds`. Returns null outside the track. */
export function interpolateBox(path, seconds) {
  if (seconds < path[0][0] - TIME_TOLERANCE_S || seconds > path.at(-1)[0] + TIME_TOLERANCE_S) return null;
  const before = path.findLast(([time]) => time <= seconds) ?? path[0];
  const after = path.find(([time]) => time > seconds) ?? before;
  const fraction = after === before ? 0 : (seconds - before[0]) / (after[0] - before[0]);
  return [1, 2, 3, 4].map((column) => before[column] + fraction * (after[column] - before[column]));
}

/** Draw the head's centers as a line, with a dot at the start and an arrowhead at the end. */
function createPathDrawing({ path, frame_size: frameSize }) {
  const centers = path.map(([, x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2]);
  const size = ARROW_LENGTH * Math.max(...frameSize);
  const [startX, startY] = centers[0];
  const [endX, endY] = centers.at(-1);
  // The last segment alone may be jitter, so the direction is taken from a point that is further away.
  const origin = centers.findLast(([x, y]) => Math.hypot(endX - x, endY - y) > 2 * size);
  const degrees = origin && (Math.atan2(endY - origin[1], endX - origin[0]) * 180) / Math.PI;
  return createSvgElement(
    "g",
    { class: "path", mask: `url(#${MASK_ID})` },
    createSvgElement("polyline", { points: centers.join(" ") }),
    createSvgElement("circle", { cx: startX, cy: startY, r: size / 4 }),
    origin &&
      createSvgElement("path", {
        d: "M 0.5 0 L -0.5 0.4 L -0.5 -0.4 Z",
        transform: `translate(${endX} ${endY}) rotate(${degrees}) scale(${size})`,
      }),
  );
}

/** Return an SVG `element` that scales with the frame, and `showBox(box)`, which hides the box if given null. */
export function createOverlay(track) {
  const [frameWidth, frameHeight] = track.frame_size;
  const outline = createSvgElement("rect", { class: "head-outline" });
  // The mask keeps the path from covering the head.
  const cutout = createSvgElement("rect", { fill: "black" });
  const background = createSvgElement("rect", { width: frameWidth, height: frameHeight, fill: "white" });
  const mask = createSvgElement("mask", { id: MASK_ID, maskUnits: "userSpaceOnUse" }, background, cutout);
  const viewBox = `0 0 ${frameWidth} ${frameHeight}`;
  const element = createSvgElement("svg", { viewBox }, mask, createPathDrawing(track), outline);

  function showBox(box) {
    outline.style.visibility = cutout.style.visibility = box ? "" : "hidden";
    if (!box) return;
    const [x1, y1, x2, y2] = box;
    const margin = BOX_MARGIN * (x2 - x1);
    const geometry = { x: x1 - margin, y: y1 - margin, width: x2 - x1 + 2 * margin, height: y2 - y1 + 2 * margin };
    for (const rectangle of [outline, cutout]) setAttributes(rectangle, geometry);
  }
  return { element, showBox };
}
