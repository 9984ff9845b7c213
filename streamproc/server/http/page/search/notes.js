// What a search did not cover: ignored words, servers that did not answer, and the reply's other notes.

import { createElement, createErrorNotice } from "../dom.js";
import { capitalize, formatCount } from "../format.js";
import { createRouteLink } from "../router.js";

const MAX_EXPANDED_NOTES = 3;

function createIgnoredNotice({ ignored, ignored_demographic: demographicWords }) {
  const createMarks = (words) => words.map((word) => [createElement("mark", word), " "]);
  const otherWords = ignored.filter((word) => !demographicWords.includes(word));
  const demographicLabel = createElement("small", "(sex, age and ethnicity are never searched)");
  return createElement(
    "p.notice.ignored",
    createElement("b", "Ignored: "),
    createMarks(otherWords),
    demographicWords.length > 0 && createElement("span", createMarks(demographicWords), demographicLabel),
  );
}

/** Return the notes that the page shows in no other way. */
function selectNotes({ notes, understood, failed_servers: failedServers }) {
  const isAboutServer = (note) => failedServers.some(({ server }) => note.startsWith(server));
  const isShownOnCards = (note) => note.endsWith("it is not visible");
  const otherNotes = understood.ignored.length ? notes.slice(1) : notes; // the first lists the ignored words
  return otherNotes.filter((note) => !isAboutServer(note) && !isShownOnCards(note));
}

function createNoteList(notes, stationaryCount) {
  const createList = (texts) =>
    createElement(
      "ul",
      texts.map((text) => createElement("li", capitalize(text))),
    );
  const collapsed = notes.slice(MAX_EXPANDED_NOTES);
  const summary = createElement("summary", formatCount(collapsed.length, "more note"));
  return createElement(
    "div.notice.notes",
    createList(notes.slice(0, MAX_EXPANDED_NOTES)),
    collapsed.length > 0 && createElement("details", summary, createList(collapsed)),
    stationaryCount > 0 && createRouteLink("a", { include_stationary: "true" }, "Include stationary tracks"),
  );
}

export function createNotes(reply) {
  const notes = selectNotes(reply);
  const createServerError = ({ server, error }) =>
    createErrorNotice(`Server ${server} did not answer, so its cameras were not searched: ${error}`);
  return [
    reply.understood.ignored.length > 0 && createIgnoredNotice(reply.understood),
    reply.failed_servers.map(createServerError),
    notes.length > 0 && createNoteList(notes, reply.stationary_count),
  ];
}
