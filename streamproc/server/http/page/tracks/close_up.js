// A magnified view of the person, inset in the clip.

import { createElement } from "../dom.js";

const CANVAS_SIZE = { width: 240, height: 480 };
// In head heights: the view shows the whole person.
const VIEW_HEIGHT = 8;
const SPACE_ABOVE_HEAD = 0.6;
const MAX_FRAME_FRACTION = 0.5; // a person who is taller than this in the frame would not be magnified

/** Return a canvas `element`, and `draw(video, box)`, which hides it if the head's `box` is null. */
export function createCloseUp({ frame_size: [frameWidth, frameHeight] }) {
  const element = createElement("canvas.close-up", { ...CANVAS_SIZE, hidden: true });
  const context = element.getContext("2d");

  function draw(video, box) {
    const [x1, y1, x2, y2] = box ?? [];
    const height = VIEW_HEIGHT * (y2 - y1);
    element.hidden = !box || height > MAX_FRAME_FRACTION * frameHeight;
    if (element.hidden) return;
    const width = (height * element.width) / element.height;
    const centerX = (x1 + x2) / 2;
    const view = [centerX - width / 2, y1 - SPACE_ABOVE_HEAD * (y2 - y1), width, height];
    const videoScale = video.videoWidth / frameWidth;
    element.classList.toggle("left", centerX > frameWidth / 2);
    context.fillRect(0, 0, element.width, element.height);
    context.drawImage(video, ...view.map((value) => value * videoScale), 0, 0, element.width, element.height);
  }
  return { element, draw };
}
