// Announces what is unseen in the inbox. It is drawn from the inbox and not from passing events, so
// it has what came while no tab was open, and what is dismissed anywhere goes everywhere.

/** @import { InboxItem } from "./personal-types.js" */
/** @import { Socket } from "./socket.js" */

import { request } from "./api.js";
import { element } from "./dom.js";
import { coalesced, follow } from "./followers.js";
import { dismiss, dismissButton } from "./inbox.js";
import { lastingNotices, toast } from "./notices.js";
import { reconcile } from "./paged-list.js";
import { button } from "./widgets.js";

const MAX_SHOWN_ITEMS = 3;

/** @param {Socket} socket */
export function startNotices(socket) {
  /** @type {InboxItem[]} */
  let unseen = [];
  /**
   * A screen reader speaks each node that is added, so an item keeps its own.
   * @type {Map<string, HTMLElement>}
   */
  let nodes = new Map();
  const restLink = element("a", { href: "#/tasks" });
  const dismissAll = button("small", () => dismiss(unseen), "Dismiss all");
  const rest = element("div", "toast accent", element("p", "", restLink), dismissAll);

  const refresh = coalesced(async () => {
    // While the server is away, what was announced stays. The reconnect reads it again.
    unseen = await request("inbox?seen=false").catch(() => unseen);
    const known = nodes;
    nodes = new Map();
    for (const item of unseen.slice(0, MAX_SHOWN_ITEMS)) {
      const key = `${item.id} ${item.time}`;
      nodes.set(key, known.get(key) ?? itemNotice(item));
    }
    const hidden = unseen.length - nodes.size;
    const label = `${hidden} more in the inbox`;
    if (restLink.textContent !== label) restLink.textContent = label;
    reconcile(lastingNotices, [...(hidden ? [rest] : []), ...nodes.values()]);
  });
  follow(lastingNotices, ["inbox"], refresh);
  socket.on("notice", ({ text, in_inbox }) => in_inbox || toast(text, "accent"));
}

/** @param {InboxItem} item */
function itemNotice(item) {
  return element("div", "toast accent", element("p", "", item.text), dismissButton(item));
}
