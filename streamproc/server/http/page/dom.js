// DOM construction. Strings become text nodes and nothing is parsed as HTML, so users' text stays text.

export const getElement = (id) => document.getElementById(id);

/**
 * Create an element: `createElement("p.notice", { title: "…" }, "text", node)`.
 * The properties are optional. Children are as in `setChildren`.
 */
export function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { dataset, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.dataset, dataset);
  }
  return setChildren(element, ...children);
}

export function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  return setChildren(element, ...children);
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

/** Replace the children of `element`. Arrays are flattened, and falsy values are omitted. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/**
 * Make the children of `list` correspond to `items`. The element of an item whose `getKey` is unchanged is kept,
 * so it retains the focus and does not reload its images. Returns the elements, in the order of `items`.
 */
export function updateList(list, items, createItem, getKey = (item) => item) {
  const existing = new Map([...list.children].map((element) => [element.listKey, element]));
  const elements = items.map((item) => {
    const listKey = JSON.stringify(getKey(item));
    return existing.get(listKey) ?? Object.assign(createItem(item), { listKey });
  });
  const retained = new Set(elements);
  for (const element of Array.from(list.children)) if (!retained.has(element)) element.remove();
  elements.forEach((element, index) => {
    if (list.children[index] !== element) list.insertBefore(element, list.children[index]);
  });
  return elements;
}

export const createNotice = (...content) => createElement("p.notice", ...content);
export const createErrorNotice = (message) => createElement("p.notice.error", { role: "alert" }, message);

export function createEmptyState(title, ...content) {
  return createElement("div.empty", createElement("h2", title), ...content);
}

/** Create a list of `{term: description}`. Entries without a description are omitted. */
export function createDefinitionList(entries) {
  const known = Object.entries(entries).filter(([, description]) => description);
  return createElement(
    "dl",
    known.map(([term, description]) => [createElement("dt", term), createElement("dd", description)]),
  );
}

/**
 * Run `action` on behalf of `button`, which is disabled and shows `busyLabel` in the meantime.
 * A failure is shown at the end of the button's parent.
 */
export async function runAction(button, action, busyLabel = null) {
  const label = button.textContent;
  const hadFocus = button === document.activeElement;
  button.parentNode.querySelector(":scope > .error")?.remove();
  Object.assign(button, { disabled: true, ariaBusy: true, textContent: busyLabel ?? label });
  try {
    await action(button);
  } catch (error) {
    if (error.name !== "AbortError") reportFailure(button, label, error.message);
  }
  Object.assign(button, { disabled: false, ariaBusy: false, textContent: label });
  if (hadFocus && document.activeElement === document.body) button.focus({ preventScroll: true });
}

function reportFailure(button, label, message) {
  if (button.isConnected) button.parentNode.append(createErrorNotice(message));
  else alert(`${label} failed: ${message}`); // a long export can outlast the dialog that started it
}

/** Create a button that calls `runAction`. */
export function createActionButton(selector, label, action, busyLabel = null) {
  const onclick = (event) => runAction(event.currentTarget, action, busyLabel);
  return createElement(selector, { type: "button", onclick }, label);
}

/** Position `element` at `box`, which is [x1, y1, x2, y2] in fractions of its parent. Returns `element`. */
export function positionBox(element, [x1, y1, x2, y2]) {
  const fractions = { left: x1, top: y1, width: x2 - x1, height: y2 - y1 };
  for (const [property, fraction] of Object.entries(fractions)) element.style[property] = `${100 * fraction}%`;
  return element;
}
