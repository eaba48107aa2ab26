/** @import { HistoryEntry } from "./types.js" */

import { requestPage } from "./api.js";
import { changeKind, changeName, listed } from "./diff.js";
import { element, fragment, icon } from "./dom.js";
import { cardHeading, page } from "./page.js";
import { pagedList } from "./paged-list.js";
import { offerUndo } from "./undo.js";
import { visibleLine } from "./visible.js";
import { badge, button, disclosure, time } from "./widgets.js";

/** One call can change thousands of files. */
const INITIAL_ROWS = 6;
const TONES = { created: "good", modified: "accent", deleted: "bad" };

export function changesPage() {
  const history = pagedList({
    load: () => requestPage("history"),
    build: entryCard,
    whenEmpty: () => "No call has changed anything in this folder.",
    follows: ["history"],
  });
  return page("Changes", "What calls have changed, newest first", history);
}

/** @param {HistoryEntry} entry */
function entryCard({ id, time: timestamp, calls, changes, external, background, undoes, undone }) {
  const title = undoes === null ? `Change ${id}` : `Change ${id}, the undo of ${undoes}`;
  const undo = () => offerUndo(id);
  const call = (/** @type {string} */ text) => element("code", "muted clipped", visibleLine(text));
  return element(
    "article",
    { class: "card", "aria-label": title },
    cardHeading(
      title,
      background && badge("background"),
      undone && badge("undone"),
      time(timestamp),
      !undone && changes.length > 0 && button("small", undo, icon("undo"), "Undo"),
    ),
    rows(listed(changes), (change) => [
      badge(changeKind(change), TONES[change.kind]),
      element("code", "", changeName(change)),
    ]),
    rows(external, (text) => [badge("external", "warning"), call(text)]),
    rows(calls, (text) => [call(text)]),
  );
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Node[]} build
 */
function rows(items, build) {
  const list = (/** @type {T[]} */ some) =>
    some.length > 0 &&
    element("ul", "rows", fragment(some.map((item) => element("li", "", ...build(item)))));
  const rest = items.slice(INITIAL_ROWS);
  return fragment([
    list(items.slice(0, INITIAL_ROWS)),
    rest.length > 0 && disclosure(`${rest.length} more`, list(rest)),
  ]);
}
