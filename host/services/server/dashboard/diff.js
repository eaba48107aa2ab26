/** @import { FileChange } from "./types.js" */

import { element, fragment } from "./dom.js";
import { pluralize } from "./format.js";
import { visible, visibleLine } from "./visible.js";
import { button } from "./widgets.js";

/** A diff may have millions of lines, which would freeze the page. */
const LINES_PER_PAGE = 1000;
const FILES_PER_PAGE = 50;

/** Git headers that repeat the file's heading. Others, such as an unusual mode, are shown. */
const PLAIN_HEADER = /^(diff --git |--- |\+\+\+ |(new|deleted) file mode 100644$)/;

/** @typedef {{kind: string, text: string, before?: number, after?: number}} DiffRow */

/** @param {FileChange[]} changes @param {number} [lines] How many of each file to show at first. */
export function diffs(changes, lines = LINES_PER_PAGE) {
  const root = element("div", "diffs");
  appendPaged(root, listed(changes), (change) => fileDiff(change, lines), "file", FILES_PER_PAGE);
  return root;
}

/** Returns the changes to show, in which a move is one change. @param {FileChange[]} changes */
export function listed(changes) {
  return changes.filter((change) => !change.part_of_move);
}

/** @param {FileChange} change */
export function changeKind({ kind, moved_from }) {
  return moved_from ? "moved" : kind;
}

/** @param {FileChange} change */
export function changeName({ path, timer, moved_from }) {
  if (moved_from) return `${visibleLine(moved_from)} → ${visibleLine(path)}`;
  // A timer's file is named by a digest, which would tell the person nothing.
  return timer ? "a timer" : visibleLine(path);
}

/** @param {FileChange} change @param {number} lines */
function fileDiff(change, lines) {
  const rows = change.moved_from ? [] : parse(change.diff ?? "");
  const tally = (/** @type {string} */ kind, /** @type {string} */ sign) => {
    const { length } = rows.filter((row) => row.kind === kind);
    return length > 0 && element("span", `tally ${kind}`, `${sign}${length}`);
  };
  const heading = element(
    "figcaption",
    "",
    element("code", "", changeName(change)),
    element("span", "muted", changeKind(change)),
    tally("added", "+"),
    tally("removed", "−"),
  );
  const root = element("figure", "diff", heading);
  appendPaged(root, rows, line, "line", lines, LINES_PER_PAGE);
  if (change.diff_cut)
    root.append(element("p", "caption", "The thread keeps no more of this diff."));
  return root;
}

/**
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} build
 * @param {string} noun
 * @param {number} first
 */
function appendPaged(parent, items, build, noun, first, later = first) {
  let shown = 0;
  const show = (/** @type {number} */ number) => {
    more.before(fragment(items.slice(shown, shown + number).map(build)));
    shown += number;
    if (shown >= items.length) more.remove();
    else more.textContent = `Show more (${pluralize(items.length - shown, noun)} left)`;
  };
  const more = button("more", () => show(later));
  parent.append(more);
  show(first);
}

/** @param {string} diff */
function parse(diff) {
  /** @type {DiffRow[]} */
  const rows = [];
  let before = 0;
  let after = 0;
  let isInHunk = false;
  for (const text of diff.split("\n")) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) {
      if (isInHunk) rows.push({ kind: "hunk", text });
      before = Number(hunk[1]);
      after = Number(hunk[2]);
      isInHunk = true;
    } else if (isInHunk && text.startsWith("+")) {
      rows.push({ kind: "added", text, after: after++ });
    } else if (isInHunk && text.startsWith("-")) {
      rows.push({ kind: "removed", text, before: before++ });
    } else if (isInHunk && text.startsWith(" ")) {
      rows.push({ kind: "context", text, before: before++, after: after++ });
    } else {
      if (text.startsWith("diff --git ")) isInHunk = false;
      if (text && !PLAIN_HEADER.test(text)) rows.push({ kind: "hunk", text });
    }
  }
  return rows;
}

/** @param {DiffRow} row */
function line({ kind, text, before, after }) {
  const tag = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
  const sign = kind === "hunk" ? "" : text.charAt(0);
  // The numbers are drawn by the style sheet, so that they are not copied with the text.
  const numbers = { "data-before": before?.toString(), "data-after": after?.toString() };
  return element(
    "div",
    `line ${kind}`,
    element("span", { class: "numbers", "aria-hidden": "true", ...numbers }),
    element("span", "sign", sign),
    element(tag, "", visible(text.slice(sign.length))),
  );
}
