// The list of cases, and one case with its notes, timeline and report.

import { downloadFile, fetchJson } from "../api.js";
import { showFormDialog } from "../dialog.js";
import { createActionButton, createElement, createEmptyState, getElement, setChildren } from "../dom.js";
import { formatCount } from "../format.js";
import { buildNewUrl, createPageLink, getParameters, navigate } from "../router.js";
import { formatIsoTime } from "../time.js";
import { createTimeline } from "../tracks/timeline.js";
import { showAddToCaseDialog } from "./dialog.js";

const CASES_URL = buildNewUrl({ view: "cases" });

// Notes are saved in order, and a report waits for them: clicking its button is what ends the last edit.
let pendingSave = Promise.resolve();

export async function showCasesView(signal) {
  const name = getParameters().get("case");
  await pendingSave;
  const reply = await fetchJson(name ? `api/case${buildNewUrl({ name })}` : "api/cases", { signal });
  setChildren(getElement("cases"), name ? createCase(reply.case) : createCaseList(reply.cases));
}

function describeCase(trackCount, createdAt) {
  return createElement("small", `${formatCount(trackCount, "track")} · created ${formatIsoTime(createdAt)}`);
}

function createCaseList(cases) {
  const createItem = ({ name, note, track_count: trackCount, created_at: createdAt }) =>
    createElement(
      "li",
      createPageLink(
        "a.case.panel",
        buildNewUrl({ view: "cases", case: name }),
        createElement("b", name),
        describeCase(trackCount, createdAt),
        note && createElement("p.line", note),
      ),
    );
  const explanation = "A case is a named set of tracks with notes. Confirm tracks in a search, and add them to a case.";
  return [
    createElement(
      "div.view-heading",
      createElement("h2", "Cases"),
      createElement("button", { onclick: () => showAddToCaseDialog([]) }, "New case"),
    ),
    cases.length
      ? createElement("ul.stack", cases.map(createItem))
      : createEmptyState("No cases yet", createElement("p", explanation)),
  ];
}

/** Create an editor for the note of the case `name`, or of its tracks `trackIds`. It saves when it loses the focus. */
function createNoteEditor(label, name, trackIds, note) {
  const textarea = createElement("textarea", { value: note ?? "", ariaLabel: label, placeholder: label });
  const status = createElement("small", { role: "status" });
  const showStatus = (textContent, className = "") => Object.assign(status, { textContent, className });

  async function saveNote() {
    try {
      await fetchJson("api/case", { json: { name, ids: trackIds, note: textarea.value } });
      textarea.classList.remove("unsaved");
      showStatus("Saved");
    } catch (error) {
      showStatus(`Not saved: ${error.message}`, "bad");
    }
  }

  textarea.oninput = () => {
    textarea.classList.add("unsaved");
    showStatus("");
  };
  textarea.onblur = () => {
    if (textarea.matches(".unsaved")) pendingSave = pendingSave.then(saveNote);
  };
  return createElement("div.note", textarea, status);
}

addEventListener("beforeunload", (event) => document.querySelector(".unsaved") && event.preventDefault());

/** Remove `trackIds` from the case `name`, or with no ids delete the case, after asking. */
async function removeFromCase(name, trackIds) {
  const isWholeCase = !trackIds.length;
  const consequence = isWholeCase ? "Its notes are deleted. Its tracks stay" : "Its note is deleted. The track stays";
  const isRemoved = await showFormDialog({
    title: isWholeCase ? `Delete the case ${name}?` : "Remove this track from the case?",
    content: createElement("p", `${consequence} in the index, subject to retention.`),
    submitLabel: isWholeCase ? "Delete" : "Remove",
    isDestructive: true,
    onSubmit: async () => {
      await pendingSave;
      await fetchJson(`api/case${buildNewUrl({ name, id: trackIds })}`, { method: "DELETE" });
    },
  });
  if (isRemoved) navigate(isWholeCase ? CASES_URL : location.search, { replace: true });
}

async function downloadReport(name) {
  await pendingSave;
  await downloadFile(`api/case/report${buildNewUrl({ name })}`, `${name}.zip`);
}

function createCase({ name, note, created_at: createdAt, tracks: entries }) {
  const tracks = entries.map((entry) => entry.track);
  const notes = new Map(entries.map((entry) => [entry.track.id, entry.note]));
  const createControls = ({ id }) => [
    createNoteEditor("Note on this track", name, [id], notes.get(id)),
    createElement("button", { onclick: () => removeFromCase(name, [id]) }, "Remove"),
  ];
  const similarUrl = buildNewUrl({ like: [...notes.keys()], match: "appearance" });
  return [
    createPageLink("a.back", CASES_URL, "← All cases"),
    createElement(
      "div.view-heading",
      createElement("div", createElement("h2", name), describeCase(tracks.length, createdAt)),
      createElement(
        "div.actions",
        createElement("button.danger", { onclick: () => removeFromCase(name, []) }, "Delete case"),
        tracks.length > 0 && [
          createPageLink("a.button", similarUrl, "Find more"),
          createActionButton("button.primary", "Download report", () => downloadReport(name), "Writing the report…"),
        ],
      ),
    ),
    createNoteEditor("Note on the case", name, [], note),
    tracks.length
      ? createTimeline(tracks, createControls)
      : createEmptyState("This case has no tracks", createElement("p", "Open a track and choose “Add to case”.")),
  ];
}
