/** @import { HistoryEntry, UndoResult } from "./types.js" */

import { ApiError, request } from "./api.js";
import { diffs } from "./diff.js";
import { element, fragment, icon } from "./dom.js";
import { errorMessage, pluralize } from "./format.js";
import { toast } from "./notices.js";
import { visible } from "./visible.js";
import { button, callout, openDialog } from "./widgets.js";

const ALREADY_UNDONE = "That has been undone already.";

/**
 * Returns what a turn's footer says of its entry in the history.
 * @param {HistoryEntry | undefined} entry
 * @param {string} thread
 */
export function undoControl(entry, thread) {
  if (!entry) return element("span", "", "Too old to undo");
  if (entry.undone) return element("span", { class: "badge", tabindex: "-1" }, "Undone");
  // The history also lists a turn that only acted outside, where there is nothing to take back.
  if (!entry.changes.length) return undefined;
  return button("small", () => offerUndo(entry.id, thread), icon("undo"), "Undo");
}

/**
 * Shows what an undo would do, and does it if the person agrees.
 * @param {number} id
 * @param {string} [thread] The thread whose agent is told of the undo.
 */
export async function offerUndo(id, thread) {
  let shown = await preview(id);
  const body = element("div", "dialog-body");
  const problem = element("div", { role: "alert" });
  const draw = () => {
    body.replaceChildren(previewDetails(shown));
    const verb = shown.lost.length ? "undo the rest" : "undo";
    confirm.textContent = shown.overwritten.length ? `Overwrite and ${verb}` : `U${verb.slice(1)}`;
    confirm.className = shown.overwritten.length ? "danger" : "primary";
  };
  const confirm = button("", async () => {
    try {
      // Force covers only the edits in the preview.
      const force = shown.overwritten.length > 0 || shown.lost.length > 0;
      const approval = { force, shown: shown.shown ?? "", yes: shown.oversized };
      /** @type {UndoResult} */
      const { changes, lost, rescued } = await request("undo", { id, thread, ...approval });
      dialog.close();
      const copies = rescued ? [`The overwritten files were copied to ${rescued}`] : [];
      const report = [`Undid ${pluralize(changes.length, "change")}.`, ...lost, ...copies];
      toast(report.join("\n"), lost.length ? "accent" : "good");
    } catch (error) {
      const code = error instanceof ApiError ? error.code : "";
      if (code === "already-undone") return alreadyUndone();
      if (!["conflict", "incomplete-undo"].includes(code))
        return problem.replaceChildren(callout(errorMessage(error)));
      // A file was edited while the dialog was open.
      shown = await preview(id);
      draw();
      problem.replaceChildren(callout("A file has changed since this opened. Nothing was undone."));
      cancel.focus();
    }
  });
  const alreadyUndone = () => {
    dialog.close();
    toast(ALREADY_UNDONE, "good");
  };
  const cancel = button({ autofocus: true }, () => dialog.close(), "Cancel");
  draw();
  const actions = element("div", "actions", cancel, confirm);
  const dialog = openDialog("Undo these changes?", body, problem, actions);
}

/**
 * It is forced, so that it shows what would be overwritten or lost and does not fail.
 * @param {number} id
 * @returns {Promise<UndoResult>}
 */
function preview(id) {
  return request("undo", { id, dry_run: true, force: true }).catch((error) => {
    throw error.code === "already-undone" ? new Error(ALREADY_UNDONE, { cause: error }) : error;
  });
}

/** @param {UndoResult} undone */
function previewDetails({ entry, changes, lost, merged, overwritten, oversized }) {
  const warnings = [
    ...overwritten.map((path) => `This would overwrite a later edit to ${path}`),
    ...(oversized ? ["This replaces more than the journal keeps, so it may be final."] : []),
    ...lost.map((problem) => `This ${problem}`),
    ...entry.external.map((call) => `This cannot be taken back: ${call}`),
  ];
  return fragment([
    ...warnings.map((text) => element("p", "callout warning", visible(text))),
    ...merged.map((path) => element("p", "muted", visible(`Later edits to ${path} stay.`))),
    element("p", "muted", changes.length ? "The undo would do this:" : "No file would change."),
    diffs(changes),
  ]);
}
