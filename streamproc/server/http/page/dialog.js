// Modal dialogs that are created on demand.

import { createElement, runAction } from "./dom.js";

/**
 * Show `content` as a modal form, and resolve to true if it was submitted or false if it was cancelled.
 * `onSubmit` receives the FormData. If it throws, the dialog stays open and shows the error.
 */
export function showFormDialog({ title, content, submitLabel, onSubmit, isDestructive = false }) {
  const submitButton = createElement(isDestructive ? "button.danger" : "button.primary", submitLabel);
  const cancelButton = createElement("button", { type: "button", autofocus: isDestructive }, "Cancel");
  const actions = createElement("div.actions", cancelButton, submitButton);
  const form = createElement("form", createElement("h2", title), content, actions);
  const dialog = openDialog(title, form);
  cancelButton.onclick = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    runAction(submitButton, async () => {
      await onSubmit(new FormData(form));
      dialog.close("submitted");
    });
  };
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "submitted")));
}

export function showMessageDialog(title, content) {
  const actions = createElement("div.actions", createElement("button.primary", "OK"));
  openDialog(title, createElement("form", { method: "dialog" }, createElement("h2", title), content, actions));
}

function openDialog(title, form) {
  const dialog = createElement("dialog.form-dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Create a form control with its label above it. */
export function createField(label, control) {
  return createElement("label.field", createElement("span", label), control);
}
