// A track as a card: its body and head images, camera, time and description.

import { getImageUrl, getTrackUrl } from "../api.js";
import { createElement } from "../dom.js";
import { createRouteLink } from "../router.js";
import { formatTrackStart } from "../time.js";
import { formatDescription } from "./attributes.js";

/** Create the body image beside the head image. A track from an older model has no body image. */
export function createPortrait({ id: trackId, best_s: bestS }) {
  // A live track's images change along with best_s, and a browser reuses the image of a URL within a document.
  const onerror = (event) => event.target.remove();
  const createImage = (selector, url) =>
    createElement(selector, { alt: "", loading: "lazy", src: `${url}?version=${bestS}`, onerror });
  return createElement(
    "div.portrait",
    createImage("img.body", getImageUrl(trackId, "body")),
    createElement(
      "div.head",
      createImage("img", getImageUrl(trackId, "thumbnail")),
      createImage("img.mask", getTrackUrl(trackId, "/overlay")),
    ),
  );
}

/** Create a list item that opens `track`. `details` follows the time, and `footer` is outside the link. */
export function createCard(track, { badge, details, footer } = {}) {
  const createLine = (selector, text) => createElement(selector, { title: text }, text);
  const link = createRouteLink(
    "a.card",
    { track: track.id },
    { dataset: { id: track.id } },
    createPortrait(track),
    badge && createElement("span.badge", badge),
    createElement(
      "div.card-text",
      createLine("b.line", [track.camera, track.server].filter(Boolean).join(" · ")),
      createLine("small.line.time", formatTrackStart(track)),
      details,
      createElement("small.description", formatDescription(track)),
    ),
  );
  return createElement("li.tile", link, footer);
}

/** Return the links to tracks in the visible view. */
export const getVisibleCards = () => [...document.querySelectorAll("main:not([hidden]) a[data-id]")];

/** Let the arrow keys move the focus between the cards of `grid`. */
export function enableArrowKeys(grid) {
  grid.onkeydown = (event) => {
    const cards = [...grid.querySelectorAll(".card")];
    const index = cards.indexOf(event.target);
    const columnCount = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount }[event.key];
    if (index < 0 || !cards[index + offset] || event.altKey || event.metaKey) return;
    event.preventDefault();
    cards[index + offset].focus();
  };
}
