// A track's clip with its head and path marked. If there is no clip, the stored frame is shown instead.

import { getImageUrl, getTrackUrl, sendRequest } from "../api.js";
import { createElement, createNotice, setChildren } from "../dom.js";
import { getLatestStatus } from "../live/status.js";
import { getServerTimestamp } from "../schema.js";
import { formatSourceTime, parseTimestamp } from "../time.js";
import { createCloseUp } from "./close_up.js";
import { createOverlay, interpolateBox } from "./overlay.js";

// A live track's recording is stored some seconds after the track ends.
const RETRY_DELAY_MS = 3000;
const MAX_RECORDING_DELAY_S = 60;
const NO_CLIP_STATUS = 409;

/** List the stored head crops in time order. `imageTimes` maps an image's name to its position in seconds. */
function createCropList(track, imageTimes) {
  const crops = Object.entries(imageTimes).filter(([name]) => /^(thumbnail|crop)/.test(name));
  const createItem = ([name, seconds]) =>
    createElement(
      "li",
      createElement("img", { alt: "The head", src: getImageUrl(track.id, name) }),
      createElement("small", formatSourceTime(track, seconds)),
    );
  return createElement("ul.crops", crops.toSorted((a, b) => a[1] - b[1]).map(createItem));
}

/** Create a checkbox that the style sheet reads by `className`. */
function createSwitch(className, label) {
  return createElement("label", createElement("input", { className, type: "checkbox", checked: true }), label);
}

function isRecordingPending(track) {
  if (!track.live || getServerTimestamp() - parseTimestamp(track.ended_at) > MAX_RECORDING_DELAY_S) return false;
  const cameras = getLatestStatus()?.cameras;
  return !cameras || cameras.some(({ camera, recording }) => camera === track.camera && recording !== "off");
}

function createVideo() {
  const video = createElement("video", { controls: true, muted: true, playsInline: true, autoplay: true });
  video.ariaLabel = "The clip";
  // Full screen and picture-in-picture would show the video without its overlay.
  video.setAttribute("controlslist", "nofullscreen nodownload");
  video.disablePictureInPicture = true;
  return video;
}

async function fetchPart(trackId, partIndex, signal) {
  const response = await sendRequest(getTrackUrl(trackId, `/clip?part=${partIndex}`), { signal });
  return {
    blob: await response.blob(),
    startS: Number(response.headers.get("Clip-Start")),
    partCount: Number(response.headers.get("Clip-Parts")),
  };
}

/** Create the player and start loading the clip. Aborting `signal` releases it. */
export function createPlayer(track, imageTimes, signal) {
  const overlay = createOverlay(track);
  const closeUp = createCloseUp(track);
  const video = createVideo();
  const frame = createElement("img", { alt: "The scene, with the head marked", src: getImageUrl(track.id, "context") });
  const stage = createElement("div.stage", frame, overlay.element);
  stage.style.aspectRatio = track.frame_size.join(" / ");

  const caption = createElement("small", "Preparing the clip…");
  const partLabel = createElement("span");
  const partSlider = createElement("input", { type: "range", value: 0 });
  const partControl = createElement("label.parts", { hidden: true }, partLabel, partSlider);
  const switches = [createSwitch("show-close-up", "Close-up"), createSwitch("show-path", "Path")];
  const status = createElement("div.status", caption, partControl, switches);
  const message = createElement("div");
  let partStartS = 0;

  function followPlayback() {
    if (!video.isConnected) return;
    const seconds = partStartS + video.currentTime;
    const box = interpolateBox(track.path, seconds);
    overlay.showBox(box);
    closeUp.draw(video, box);
    caption.textContent = `Showing ${formatSourceTime(track, seconds)}`;
    requestAnimationFrame(followPlayback);
  }

  function showStoredFrame(reason) {
    setChildren(stage, frame, overlay.element);
    setChildren(message, createNotice(`No clip, so these are the stored images: ${reason}`));
    caption.textContent = `Showing ${formatSourceTime(track, track.best_s)}`;
    overlay.showBox(track.best_box);
  }

  async function playPart(partIndex, pendingPart = fetchPart(track.id, partIndex, signal)) {
    partSlider.value = partIndex;
    try {
      const { blob, startS, partCount } = await pendingPart;
      if (partIndex !== partSlider.valueAsNumber) return; // another part was chosen in the meantime
      const nextPart = partIndex + 1 < partCount ? fetchPart(track.id, partIndex + 1, signal) : null;
      nextPart?.catch(() => {}); // reported when that part is played
      partStartS = startS;
      URL.revokeObjectURL(video.src);
      video.src = URL.createObjectURL(blob);
      video.onended = () => nextPart && playPart(partIndex + 1, nextPart);
      video.loop = partControl.hidden = partCount === 1;
      partSlider.max = partCount - 1;
      partLabel.textContent = `Part ${partIndex + 1} of ${partCount}`;
    } catch (error) {
      const isPending = error.status === NO_CLIP_STATUS && isRecordingPending(track);
      showStoredFrame(isPending ? "the recording is not complete yet, and plays when it is" : error.message);
      if (isPending) setTimeout(() => signal.aborted || playPart(partIndex), RETRY_DELAY_MS);
    }
  }

  // The stored frame stays until the clip has a frame to show.
  video.onloadeddata = () => {
    if (video.isConnected) return;
    setChildren(stage, video, overlay.element, closeUp.element);
    setChildren(message);
    followPlayback();
  };
  video.onerror = () => showStoredFrame("this browser cannot play H.264; export the clip");
  partSlider.onchange = () => playPart(partSlider.valueAsNumber);
  signal.addEventListener("abort", () => URL.revokeObjectURL(video.src));
  overlay.showBox(track.best_box);
  playPart(0);
  return createElement("div.player", stage, status, message, createCropList(track, imageTimes));
}
