// Hair and clothing attributes as text.

import { createElement } from "../dom.js";
import { capitalize, formatPercent } from "../format.js";
import { attributes, predictedAttributes } from "../schema.js";

// The noun that follows a value: "red top". An attribute that is not listed is followed by its label.
const NOUNS = {
  color: "hair",
  length: "hair",
  style: "hair",
  hat_color: "hat",
  upper_color: "top",
  lower_color: "bottoms",
  lower_type: "",
};
const FIT_STATUSES = {
  match: { symbol: "✓", label: "Fits" },
  mismatch: { symbol: "✕", label: "Does not fit" },
  unknown: { symbol: "?", label: "Not visible" },
};

export const isColorAttribute = ({ name }) => name.endsWith("color");
const getValue = (track, { group, name }) => track[group][name] ?? null;
const joinWords = (...words) => words.filter(Boolean).join(" ");

/** Return the CSS color of a color attribute's `value`, which is a name or "#rrggbb". */
export function getSwatchColor({ name }, value) {
  return /^#[\da-f]{6}$/i.test(value) ? value : `var(--${name}-${value}, var(--swatch-${value}))`;
}

export function createColorDot(color) {
  const dot = createElement("span.dot");
  dot.style.backgroundColor = color;
  return dot;
}

/** Format a search term. `value` is a boolean, or a list of alternatives. */
export function formatTerm(attribute, value) {
  if (attribute.is_boolean) return value ? attribute.label : `no ${attribute.label}`;
  const alternatives = value.join(" or ");
  return alternatives === "bald" ? alternatives : joinWords(alternatives, NOUNS[attribute.name] ?? attribute.label);
}

/** Summarize a track in one line: "long wavy blond hair, red top, blue trousers, bag". */
export function formatDescription(track) {
  const { hair, clothing } = track;
  const hairWords = joinWords(hair.length, hair.style, hair.color);
  const accessories = attributes.filter((attribute) => attribute.is_boolean && getValue(track, attribute));
  const phrases = [
    hair.length === "bald" ? "bald" : hairWords && `${hairWords} hair`,
    clothing.upper_color && `${clothing.upper_color} top`,
    joinWords(clothing.lower_color, clothing.lower_type ?? (clothing.lower_color && NOUNS.lower_color)),
    ...accessories.map(({ name, group, label }) => joinWords(track[group][`${name}_color`], label)),
  ];
  return phrases.filter(Boolean).join(", ") || "hair and clothing not visible";
}

/** List each term of the search `understood` with whether it fits `match`. Returns null if there are no terms. */
export function createFitList(match, understood) {
  const createItem = (attribute) => {
    const { status, probability } = match.fit[attribute.name];
    const { symbol, label } = FIT_STATUSES[status];
    const title = probability === null ? label : `${label} (${formatPercent(probability)} probable)`;
    return createElement(
      `li.${status}`,
      { title },
      createElement("b", { role: "img", ariaLabel: label }, symbol),
      formatTerm(attribute, understood[attribute.name]),
    );
  };
  const terms = attributes.filter(({ name }) => match.fit?.[name]);
  return terms.length ? createElement("ul.fit", terms.map(createItem)) : null;
}

/** List every visible attribute of `track` with its confidence, and then name those that are not visible. */
export function createAttributeTable(track) {
  const createRow = (attribute) => {
    const value = getValue(track, attribute);
    const confidence = track[attribute.group].confidence[attribute.name];
    const color = (attribute.name === "color" && track.hair.rgb) || getSwatchColor(attribute, value);
    const text = attribute.is_boolean ? (value ? "yes" : "no") : value;
    return createElement(
      "tr",
      createElement("th", { scope: "row" }, capitalize(attribute.label)),
      createElement("td", isColorAttribute(attribute) && createColorDot(color), text),
      createElement("td", { title: "Confidence" }, confidence != null && formatPercent(confidence)),
    );
  };
  const applicable = predictedAttributes.filter(({ name }) => name !== "hat_color" || track.hair.hat);
  const visible = attributes.filter((attribute) => getValue(track, attribute) !== null);
  const missingLabels = applicable.filter((attribute) => !visible.includes(attribute)).map(({ label }) => label);
  return createElement(
    "div.attributes",
    createElement("table", visible.map(createRow)),
    missingLabels.length > 0 && createElement("small", `Not visible: ${missingLabels.join(", ")}`),
  );
}
