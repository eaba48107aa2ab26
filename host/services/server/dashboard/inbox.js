/** @import { InboxItem } from "./personal-types.js" */

import { request, requestPage } from "./api.js";
import { element } from "./dom.js";
import { refreshFollowers } from "./followers.js";
import { threadLink } from "./page.js";
import { pagedList } from "./paged-list.js";
import { badge, iconButton, time } from "./widgets.js";

export function inboxList() {
  return pagedList({
    load: () => requestPage("inbox"),
    build: inboxRow,
    whenEmpty: () => "Reminders and agents’ results will be here.",
    follows: ["inbox"],
    className: "ledger inbox",
  });
}

/** @param {InboxItem[]} items */
export async function dismiss(items) {
  await request("inbox/dismiss", { items: items.map(({ id, time }) => ({ id, time })) });
  refreshFollowers(["inbox"]);
}

/** @param {InboxItem} item */
export function dismissButton(item) {
  const label = `Dismiss ${item.text.split("\n", 1)[0]}`;
  return iconButton("cross", label, () => dismiss([item]), "Dismiss");
}

/** @param {InboxItem} item */
function inboxRow(item) {
  const details = element(
    "div",
    "details",
    element("p", "caption", item.source),
    time(item.time),
    !item.seen && badge("new", "accent"),
    item.thread && threadLink(item.thread),
  );
  return element(
    "article",
    "",
    element("div", "grown", element("p", "", item.text), details),
    !item.seen && dismissButton(item),
  );
}
