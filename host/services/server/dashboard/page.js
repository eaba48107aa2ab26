// What the views other than the chat have in common.

/** @import { Child } from "./dom.js" */

import { element } from "./dom.js";

/** @typedef {{root: HTMLElement, refresh: () => Promise<unknown>}} PagePart */
/** @typedef {{root: HTMLElement, show: () => void}} Page */

/**
 * @param {string} title
 * @param {string} purpose
 * @param {(HTMLElement | PagePart)[]} parts
 * @returns {Page}
 */
export function page(title, purpose, ...parts) {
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
  // A node that leaves the document forgets how far it was scrolled.
  let scrollTop = 0;
  scroller.addEventListener("scroll", () => {
    if (scroller.isConnected) scrollTop = scroller.scrollTop;
  });
  const show = () => {
    document.title = `${title} · AgentOS`;
    scroller.scrollTop = scrollTop;
    bar.querySelector("h1")?.focus();
    for (const part of parts) if ("refresh" in part) part.refresh();
  };
  return { root: element("div", "view", bar, scroller), show };
}

/** @param {Child} title @param {Child[]} beside */
export function cardHeading(title, ...beside) {
  return element("div", "card-heading", element("h2", "", title), ...beside);
}

/** @param {string} thread */
export function threadLink(thread) {
  return element("a", { href: `#/chat/${thread}` }, "Open the thread");
}
