// Searching by a photo that is chosen, dropped or pasted.

import { sendRequest } from "../api.js";
import { createElement, createErrorNotice, getElement, setChildren } from "../dom.js";
import { buildUrl, navigate } from "../router.js";

const MAX_SIDE_PX = 2048; // keeps the heads of a group photo large enough, and the request within its limit
const JPEG_QUALITY = 0.92;

/** Decode `file` in the browser, or on the server if the browser lacks the format, as most do for HEIC. */
async function decodePhoto(file) {
  try {
    return await createImageBitmap(file);
  } catch {
    const response = await sendRequest("api/photo", { method: "POST", body: file });
    return createImageBitmap(await response.blob());
  }
}

function toJpegDataUrl(bitmap) {
  const scale = Math.min(1, MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  const canvas = createElement("canvas", { width, height });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0, width, height);
  return canvas.toDataURL("image/jpeg", JPEG_QUALITY);
}

async function searchByPhoto(file) {
  try {
    const photo = toJpegDataUrl(await decodePhoto(file));
    navigate(buildUrl({ photo: file.name, head: null, like: null, unlike: null, view: null }), { photo });
  } catch (error) {
    setChildren(getElement("photo-heads"), createErrorNotice(`Cannot read ${file.name}: ${error.message}`));
  }
}

export function initializePhotoInput() {
  function receiveFiles(event, files) {
    document.body.classList.remove("dropping");
    if (!files.length) return;
    event.preventDefault();
    searchByPhoto(files[0]);
  }

  getElement("photo").onchange = (event) => {
    receiveFiles(event, event.target.files);
    event.target.value = ""; // so that choosing the same file again is a change
  };
  addEventListener("drop", (event) => receiveFiles(event, event.dataTransfer.files));
  addEventListener("paste", (event) => receiveFiles(event, event.clipboardData.files));
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
}
