// What the views other than the chat have in common.

/** @import { Child } from "./dom.js" */

import { element } from "./dom.js";

/** @typedef {{root: HTMLElement, refresh: () => Promise<unknown>}} Page */

/**
 * @param {string} title
 * @param {string} purpose
 * @param {(HTMLElement | Page)[]} parts
 * @returns {Page}
 */
export function page(title, purpose, ...parts) {
  document.title = `${title} · AgentOS`;
  const refresh = () => Promise.all(parts.map((part) => "refresh" in part && part.refresh()));
  const bar = element(
    "div",
    "bar",
    element("h1", { tabindex: "-1" }, title),
    element("span", "muted clipped", purpose),
  );
  const content = element(
    "div",
    "page",
    ...parts.map((part) => ("root" in part ? part.root : part)),
  );
  const scroller = element(
    "section",
    { class: "scroller", tabindex: "0", "aria-label": title },
    content,
  );
  return { root: element("div", "view", bar, scroller), refresh };
}

/** @param {Child} title @param {Child[]} beside */
export function cardHeading(title, ...beside) {
  return element("div", "card-heading", element("h2", "", title), ...beside);
}

/** @param {string} thread */
export function threadLink(thread) {
  return element("a", { href: `#/chat/${thread}` }, "Open the thread");
}
