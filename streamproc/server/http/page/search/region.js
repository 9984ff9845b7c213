// Drawing the region filter on a camera's image. Coordinates are fractions of the frame.

import { createSignalRenewer, fetchJson, getImageUrl } from "../api.js";
import { createField, showFormDialog } from "../dialog.js";
import { createElement, createErrorNotice, positionBox, setChildren } from "../dom.js";
import { buildUrl, getParameters, navigate } from "../router.js";

const EDGE_LABELS = ["Left", "Top", "Right", "Bottom"];
const FULL_FRAME = [0, 0, 1, 1];

/** Return the URL of the frame that is stored with the camera's newest track. */
async function fetchCameraImageUrl(camera, signal) {
  const json = { camera, include_stationary: true, limit: 1 };
  const { results } = await fetchJson("api/query", { json, signal });
  if (!results.length) throw new Error(`The index has no image from camera ${camera}.`);
  return getImageUrl(results[0].id, "context");
}

/** Call `onDraw([x1, y1, x2, y2])` while a pointer drags across `surface`. */
function enableDragging(surface, onDraw) {
  const getPoint = ({ clientX, clientY }) => {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((value) => Math.min(Math.max(value, 0), 1));
  };
  surface.onpointerdown = (downEvent) => {
    const [startX, startY] = getPoint(downEvent);
    surface.setPointerCapture(downEvent.pointerId);
    surface.onpointermove = (moveEvent) => {
      const [x, y] = getPoint(moveEvent);
      onDraw([Math.min(startX, x), Math.min(startY, y), Math.max(startX, x), Math.max(startY, y)]);
    };
  };
  surface.onlostpointercapture = () => (surface.onpointermove = null);
}

export function showRegionDialog(cameraNames) {
  const parameters = getParameters();
  const renewSignal = createSignalRenewer();
  const options = cameraNames.map((name) => new Option(name, name, false, name === parameters.get("camera")));
  const cameraSelect = createElement("select", { onchange: loadImage }, options);
  const image = createElement("img", { alt: "The camera's image", draggable: false });
  const outline = createElement("div.region");
  const surface = createElement("div.annotated.drawable", image, outline);
  image.onload = () => image.style.setProperty("--aspect-ratio", image.naturalWidth / image.naturalHeight);
  const message = createElement("div");
  const edgeInputs = EDGE_LABELS.map(() =>
    createElement("input", { type: "number", min: 0, max: 1, step: "any", required: true, oninput: drawOutline }),
  );
  const getRegion = () => edgeInputs.map((input) => input.valueAsNumber);

  function drawOutline() {
    positionBox(outline, getRegion());
  }

  function setRegion(region) {
    edgeInputs.forEach((input, index) => (input.value = Number(Number(region[index]).toFixed(3))));
    drawOutline();
  }

  async function loadImage() {
    const signal = renewSignal();
    setChildren(message);
    try {
      image.src = await fetchCameraImageUrl(cameraSelect.value, signal);
    } catch (error) {
      if (!signal.aborted) setChildren(message, createErrorNotice(error.message));
    }
  }

  function applyRegion() {
    const [x1, y1, x2, y2] = getRegion();
    if (x1 >= x2 || y1 >= y2) throw new Error("The region is empty. Drag across the image to draw it.");
    navigate(buildUrl({ camera: cameraSelect.value, region: getRegion().join(",") }));
  }

  enableDragging(surface, setRegion);
  setRegion(parameters.get("region")?.split(",") ?? FULL_FRAME);
  loadImage();
  const edgeFields = edgeInputs.map((input, index) => createField(EDGE_LABELS[index], input));
  showFormDialog({
    title: "Draw a region",
    content: [
      createField("Camera", cameraSelect),
      createElement("small", "Drag across the image. A track matches if the person's head passes through the region."),
      surface,
      message,
      createElement("div.field-row", edgeFields),
    ],
    submitLabel: "Search this region",
    onSubmit: applyRegion,
  });
}
