/** @import { Child } from "./dom.js" */

import { element } from "./dom.js";
import { errorMessage } from "./format.js";
import { visible } from "./visible.js";
import { button, form, openDialog } from "./widgets.js";

/**
 * @typedef {object} FormDialogOptions
 * @property {string} title
 * @property {string} verb The label of the button that submits.
 * @property {() => unknown} [submit] If it fails, the dialog says why and keeps what was typed.
 * @property {string} [progress] What is shown while `submit` runs.
 * @property {boolean} [isDangerous]
 * @property {boolean} [focusesCancel] Otherwise the first field has the focus.
 * @property {string} [className]
 */

/** @param {FormDialogOptions} options @param {Child[]} children */
export function openFormDialog(options, ...children) {
  const { title, verb, submit, progress = "", className = "dialog-form" } = options;
  const problem = element("div", { role: "alert" });
  const status = element("p", { class: "caption", role: "status" });
  const attempt = async () => {
    problem.replaceChildren();
    status.textContent = progress;
    try {
      await submit?.();
      dialog.close("submitted");
    } catch (error) {
      problem.replaceChildren(element("p", "callout bad", visible(errorMessage(error))));
    } finally {
      status.textContent = "";
    }
  };
  const actions = element(
    "div",
    "actions",
    progress && status,
    button({ autofocus: options.focusesCancel }, () => dialog.close(), "Cancel"),
    element("button", options.isDangerous ? "danger" : "primary", verb),
  );
  const dialog = openDialog(title, form(className, attempt, ...children, problem, actions));
  return dialog;
}

/**
 * Resolves when the dialog closes, with whether it was submitted.
 * @param {FormDialogOptions} options
 * @param {Child[]} children
 * @returns {Promise<boolean>}
 */
export function formDialog(options, ...children) {
  const dialog = openFormDialog(options, ...children);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "submitted"));
  });
}

/**
 * @param {string} noun
 * @param {string} text What would be deleted.
 * @param {() => unknown} submit
 */
export function confirmDeletion(noun, text, submit) {
  return formDialog(
    { title: `Delete this ${noun}?`, verb: "Delete", submit, isDangerous: true },
    element("p", "block", text),
    element("p", "muted", "You can undo this in Changes."),
  );
}
