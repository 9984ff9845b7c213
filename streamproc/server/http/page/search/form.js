// The search form. It writes to the URL, and is filled from it.

import { fetchJson } from "../api.js";
import { createElement, getElement, setChildren, updateList } from "../dom.js";
import { capitalize, compareNames } from "../format.js";
import { buildUrl, getParameters, navigate } from "../router.js";
import { predictedAttributes } from "../schema.js";
import { getSwatchColor, isColorAttribute } from "../tracks/attributes.js";
import { showRegionDialog } from "./region.js";

const form = getElement("form");
const getInputs = () => [...form.querySelectorAll("[name]")];
const isToggle = (input) => ["checkbox", "radio"].includes(input.type);
const listExactColors = () =>
  getParameters()
    .getAll("color")
    .filter((color) => color.startsWith("#"));
let cameraNames = [];

/** Navigate to the form's search, with `overrides` applied to its parameters. */
function submitForm(overrides = {}, exactColors = listExactColors()) {
  const data = new FormData(form);
  const values = Object.fromEntries(getInputs().map(({ name }) => [name, data.getAll(name)]));
  // Relative times stay pinned to `now` until a field that can contain them is edited, or Search is pressed.
  const isTimeEdited = ["text", "since", "until"].some((key) => data.get(key) !== (getParameters().get(key) ?? ""));
  const now = isTimeEdited ? null : getParameters().get("now");
  navigate(buildUrl({ ...values, color: [...values.color, ...exactColors], now, ...overrides }));
}

function createOption(type, name, value, label = value) {
  return createElement("label", createElement("input", { type, name, value }), label);
}

function createSwatch(attribute, value) {
  const input = createElement("input", {
    type: "checkbox",
    name: attribute.name,
    value,
    title: value,
    ariaLabel: value,
  });
  input.style.backgroundColor = getSwatchColor(attribute, value);
  return input;
}

function createExactColorInput() {
  const onchange = (event) => submitForm({}, [event.target.value]);
  const title = "An exact color, for dyed hair";
  return createElement("input.exact-color", { type: "color", value: "#b03a8c", title, ariaLabel: "dyed", onchange });
}

function createFieldset(attribute) {
  const { name, values } = attribute;
  const legend = createElement("legend", capitalize(attribute.label));
  if (attribute.is_boolean) {
    const choices = Object.entries({ any: "", yes: "true", no: "false" });
    const options = choices.map(([label, value]) => createOption("radio", name, value, label));
    return createElement("fieldset.options.inline", legend, options);
  }
  if (isColorAttribute(attribute)) {
    const swatches = values.map((value) => createSwatch(attribute, value));
    return createElement("fieldset.swatches", legend, swatches, name === "color" && createExactColorInput());
  }
  const options = values.map((value) => createOption("checkbox", name, value));
  return createElement("fieldset.options", legend, options);
}

export function fillForm() {
  const parameters = getParameters();
  for (const input of getInputs()) {
    const values = parameters.has(input.name) ? parameters.getAll(input.name) : [""];
    if (isToggle(input)) input.checked = values.includes(input.value);
    else input.value = values[0];
  }
}

/** List `cameras` with their track counts. A camera that only the URL names is listed too, so it can be cleared. */
function renderCameras(cameras) {
  const selectedNames = getParameters().getAll("camera");
  const trackCounts = new Map(cameras.map(({ name, tracks }) => [name, tracks]));
  const names = [...new Set([...selectedNames, ...trackCounts.keys()])].sort(compareNames);
  const createRow = (name) => {
    const row = createOption("checkbox", "camera", name);
    row.append(createElement("small", { ariaHidden: true }));
    return row;
  };
  updateList(getElement("cameras"), names, createRow).forEach((row, index) => {
    row.firstChild.checked = selectedNames.includes(names[index]);
    row.lastChild.textContent = trackCounts.get(names[index])?.toLocaleString("en");
  });
  cameraNames = names.filter((name) => trackCounts.get(name));
  getElement("draw-region").disabled = !cameraNames.length;
}

export async function loadCameras(signal) {
  // A failure needs no message of its own: the search before it has failed too, and reported it.
  const reply = await fetchJson("api/cameras", { signal }).catch(() => null);
  if (reply) renderCameras(reply.cameras);
}

export function initializeForm() {
  for (const [group, members] of Map.groupBy(predictedAttributes, (attribute) => attribute.group)) {
    setChildren(getElement(`${group}-filters`), members.map(createFieldset));
  }
  const wideScreen = matchMedia("(width >= 800px)");
  wideScreen.onchange = () => (getElement("filters").open = wideScreen.matches);
  wideScreen.onchange();
  getElement("filters").onchange = (event) => event.target.name && submitForm();
  getElement("close-filters").onclick = () => (getElement("filters").open = false);
  getElement("draw-region").onclick = () => showRegionDialog(cameraNames);
  form.onsubmit = (event) => {
    event.preventDefault();
    submitForm({ now: null });
  };
}
