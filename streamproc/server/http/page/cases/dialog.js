// The dialog that adds tracks to a new or existing case.

import { fetchJson } from "../api.js";
import { createField, showFormDialog } from "../dialog.js";
import { createElement, setChildren } from "../dom.js";
import { formatCount } from "../format.js";
import { buildNewUrl, navigate } from "../router.js";

const LAST_CASE_KEY = "streamproc.lastCase";

/** Ask for a case and add `trackIds` to it. With no ids, this creates an empty case. */
export async function showAddToCaseDialog(trackIds, { opensCase = true } = {}) {
  const isAdding = trackIds.length > 0;
  const defaultName = (isAdding && sessionStorage.getItem(LAST_CASE_KEY)) || "";
  const nameInput = createElement("input", { name: "name", required: true, autocomplete: "off", value: defaultName });
  const existingCases = createElement("div.existing-cases");
  const createChoice = ({ name }) =>
    createElement("button.line", { type: "button", onclick: () => (nameInput.value = name) }, name);

  async function addTracks(data) {
    const json = { name: data.get("name").trim(), ids: trackIds, note: data.get("note") || null };
    const { name } = (await fetchJson("api/case", { json })).case;
    sessionStorage.setItem(LAST_CASE_KEY, name);
    if (opensCase) navigate(buildNewUrl({ view: "cases", case: name }));
  }

  if (isAdding) {
    const showChoices = ({ cases }) => setChildren(existingCases, cases.map(createChoice));
    fetchJson("api/cases").then(showChoices, () => {}); // a name can still be typed
  }
  const result = showFormDialog({
    title: isAdding ? `Add ${formatCount(trackIds.length, "track")} to a case` : "New case",
    content: [
      createField("Case name", nameInput),
      existingCases,
      createField("Note (optional)", createElement("textarea", { name: "note", rows: 3 })),
      createElement("small", "Retention does not delete the tracks of a case."),
    ],
    submitLabel: isAdding ? "Add" : "Create",
    onSubmit: addTracks,
  });
  nameInput.select();
  return result;
}
