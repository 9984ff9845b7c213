// Choosing one head in a group photo.

import { createElement, getElement, positionBox, setChildren } from "../dom.js";
import { createRouteLink, getHistoryState } from "../router.js";

const CROP_SIDE_PX = 128;
const CROP_SCALE = 1.8; // in head heights

/** Create a square crop of `image` around `box`, which is in fractions. It is drawn when the image has loaded. */
function createCrop(image, [x1, y1, x2, y2]) {
  const canvas = createElement("canvas", { width: CROP_SIDE_PX, height: CROP_SIDE_PX });
  image.addEventListener("load", () => {
    const side = CROP_SCALE * (y2 - y1) * image.naturalHeight;
    const left = ((x1 + x2) * image.naturalWidth - side) / 2;
    const top = ((y1 + y2) * image.naturalHeight - side) / 2;
    canvas.getContext("2d").drawImage(image, left, top, side, side, 0, 0, CROP_SIDE_PX, CROP_SIDE_PX);
  });
  return canvas;
}

/** Offer each of `heads`, if there are several. The whole photo is shown until one is chosen. */
export function renderHeadChooser(heads = []) {
  const container = setChildren(getElement("photo-heads"));
  if (heads.length < 2) return;
  const image = createElement("img", { src: getHistoryState().photo, alt: "The photo" });
  const createLink = (selector, { number, selected }, ...children) =>
    createRouteLink(selector, { head: number }, { ariaLabel: `Head ${number}`, ariaCurrent: selected }, children);
  const createCropLink = (head) => createLink("a.head-crop", head, createCrop(image, head.box));
  const createBoxLink = (head) => positionBox(createLink("a.head-box", head), head.box);
  const isChosen = heads.some((head) => head.selected);
  const chooser = createElement(
    "div.head-chooser.panel",
    isChosen
      ? createElement("small", "The people in the photo")
      : createElement("h2", "Choose the person to search for"),
    createElement("div.head-crops", heads.map(createCropLink)),
    !isChosen && createElement("div.annotated", image, heads.map(createBoxLink)),
  );
  container.append(chooser);
}
