// The URL holds the page's state: the view, the search and the open track.
// The history entry holds what does not belong in a link: {photo, cardCount, scrollY, isDetailEntry}.

import { createElement } from "./dom.js";

export const getParameters = () => new URLSearchParams(location.search);
export const getHistoryState = () => history.state ?? {};

/**
 * Return the current URL's query string with `changes` applied and no track open.
 * An array repeats its parameter, and a falsy value removes it.
 */
export function buildUrl(changes = {}, parameters = getParameters()) {
  for (const [name, values] of Object.entries({ track: null, ...changes })) {
    parameters.delete(name);
    for (const value of [values].flat()) if (value) parameters.append(name, value);
  }
  return `?${parameters}`;
}

/** Return a query string with only these parameters. */
export const buildNewUrl = (values) => buildUrl(values, new URLSearchParams());

/** Change the current history entry without rendering it. */
export function updateHistoryEntry(stateChanges, url = location.search) {
  history.replaceState({ ...getHistoryState(), ...stateChanges }, "", url);
}

/**
 * Go to `url` and render it. `reload` fetches the view's data even if its parameters are unchanged, as does
 * navigating to the current URL. `photo` is the data URL that the parameter `photo` names.
 */
export function navigate(url, { replace = false, reload = false, photo = getHistoryState().photo } = {}) {
  const parameters = new URLSearchParams(url);
  const previousState = getHistoryState();
  const isSameView = buildUrl({}, new URLSearchParams(url)) === buildUrl() && photo === previousState.photo;
  const isCurrent = isSameView && parameters.get("track") === getParameters().get("track");
  // All the tracks that are opened in one view share a history entry, so Back does not step through them.
  const isReplacing = replace || isCurrent || (isSameView && previousState.isDetailEntry);
  const isDetailEntry = isSameView && (isReplacing ? previousState.isDetailEntry : true);
  updateHistoryEntry({ scrollY });
  const state = { ...getHistoryState(), isDetailEntry, photo };
  history[isReplacing ? "replaceState" : "pushState"](state, "", url);
  dispatchEvent(new CustomEvent("routechange", { detail: { reload: reload || isCurrent, isNew: !replace } }));
}

/**
 * Create a link that `startRouter` follows without a page load. `changes` are applied to the URL that is current
 * when the link is used, so the link stays correct as the URL changes.
 */
export function createRouteLink(selector, changes, ...children) {
  const link = createPageLink(selector, buildUrl(changes), ...children);
  link.onpointerdown = link.onfocus = link.onclick = () => void (link.href = buildUrl(changes));
  return link;
}

/** Create a link to the fixed query string `url`. */
export function createPageLink(selector, url, ...children) {
  const link = createElement(selector, ...children);
  link.href = url;
  link.dataset.route = "";
  return link;
}

/** Call `render({reload, isNew})` now and whenever the URL changes. `isNew` is false when history is traversed. */
export function startRouter(render) {
  history.scrollRestoration = "manual";
  addEventListener("routechange", (event) => render(event.detail));
  addEventListener("popstate", () => render({}));
  addEventListener("scrollend", () => updateHistoryEntry({ scrollY }));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[data-route]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(link.search || "?");
  });
  render({});
}
