/** @import { UndoResult } from "./types.js" */

import { ApiError, request } from "./api.js";
import { diffs } from "./diff.js";
import { element, fragment, icon } from "./dom.js";
import { errorMessage, pluralize } from "./format.js";
import { toast } from "./notices.js";
import { visible } from "./visible.js";
import { button, callout, openDialog } from "./widgets.js";

/** @param {number} id @param {string} thread */
export function undoButton(id, thread) {
  const undo = async () => {
    if (!(await offerUndo(id, thread))) return;
    const done = element("span", { class: "badge", tabindex: "-1" }, "Undone");
    node.replaceWith(done);
    done.focus();
  };
  const node = button("small", undo, icon("undo"), "Undo");
  return node;
}

/**
 * Shows what an undo would do, and does it if the person agrees. Returns whether it was done.
 * @param {number} id
 * @param {string} [thread] The thread whose agent is told of the undo.
 * @returns {Promise<boolean>}
 */
export async function offerUndo(id, thread) {
  let shown = await preview(id);
  const body = element("div", "dialog-body");
  const problem = element("div", { role: "alert" });
  const draw = () => {
    body.replaceChildren(previewDetails(shown));
    confirm.textContent = shown.overwritten.length ? "Overwrite and undo" : "Undo";
    confirm.className = shown.overwritten.length ? "danger" : "primary";
  };
  const confirm = button("", async () => {
    try {
      // Force covers only the edits in the preview.
      const force = shown.overwritten.length > 0;
      const approval = { force, shown: shown.shown, yes: shown.oversized };
      /** @type {UndoResult} */
      const { changes, lost, rescued } = await request("undo", { id, thread, ...approval });
      dialog.close("undone");
      const copies = rescued ? [`The overwritten files were copied to ${rescued}`] : [];
      const report = [`Undid ${pluralize(changes.length, "change")}.`, ...lost, ...copies];
      toast(report.join("\n"), lost.length ? "accent" : "good");
    } catch (error) {
      if (!isConflict(error)) return problem.replaceChildren(callout(errorMessage(error)));
      // A file was edited while the dialog was open.
      shown = await preview(id);
      draw();
      problem.replaceChildren(callout("A file has changed since this opened. Nothing was undone."));
      cancel.focus();
    }
  });
  const cancel = button({ autofocus: true }, () => dialog.close(), "Cancel");
  draw();
  const actions = element("div", "actions", cancel, confirm);
  const dialog = openDialog("Undo these changes?", body, problem, actions);
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  return dialog.returnValue === "undone";
}

/** @param {unknown} error */
function isConflict(error) {
  return error instanceof ApiError && error.code === "conflict";
}

/** @param {number} id @returns {Promise<UndoResult>} */
async function preview(id) {
  try {
    return await request("undo", { id, dry_run: true });
  } catch (error) {
    if (!isConflict(error)) throw error;
    return await request("undo", { id, dry_run: true, force: true });
  }
}

/** @param {UndoResult} undone */
function previewDetails({ entry, changes, lost, merged, overwritten, oversized }) {
  const warnings = [
    ...overwritten.map((path) => `This would overwrite a later edit to ${path}`),
    ...(oversized ? ["This replaces more than the journal keeps, so it may be final."] : []),
    ...lost,
    ...entry.external.map((call) => `This cannot be taken back: ${call}`),
  ];
  return fragment([
    ...warnings.map((text) => element("p", "callout warning", visible(text))),
    ...merged.map((path) => element("p", "muted", visible(`Later edits to ${path} stay.`))),
    element("p", "muted", changes.length ? "The undo would do this:" : "No file would change."),
    diffs(changes),
  ]);
}
