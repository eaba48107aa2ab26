/** @import { Child } from "./dom.js" */

import { element } from "./dom.js";
import { errorMessage } from "./format.js";
import { button, callout, form, openDialog } from "./widgets.js";

/**
 * @typedef {object} FormDialogOptions
 * @property {string} title
 * @property {string} verb The label of the button that submits.
 * @property {() => unknown} [submit] If it fails, the dialog says why and keeps what was typed.
 * @property {boolean} [isDangerous]
 */

/**
 * Resolves when the dialog closes, with whether it was submitted.
 * @param {FormDialogOptions} options
 * @param {Child[]} children
 * @returns {Promise<boolean>}
 */
export function formDialog({ title, verb, submit, isDangerous }, ...children) {
  const problem = element("div", { role: "alert" });
  const attempt = async () => {
    problem.replaceChildren();
    try {
      await submit?.();
      dialog.close("submitted");
    } catch (error) {
      problem.replaceChildren(callout(errorMessage(error)));
    }
  };
  const actions = element(
    "div",
    "actions",
    button("", () => dialog.close(), "Cancel"),
    element("button", isDangerous ? "danger" : "primary", verb),
  );
  const dialog = openDialog(title, form("dialog-form", attempt, ...children, problem, actions));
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
