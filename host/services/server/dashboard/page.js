// What the views other than the chat have in common.

/** @import { Child } from "./dom.js" */
/** @import { ToolPage } from "./types.js" */

import { callTool } from "./api.js";
import { element, fragment } from "./dom.js";
import { errorMessage } from "./format.js";
import { button, callout, iconButton } from "./widgets.js";

/** @typedef {{root: HTMLElement, refresh: () => Promise<unknown>}} Page */

const ITEMS_PER_PAGE = 50;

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
    iconButton("refresh", "Refresh", refresh),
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

/**
 * Makes a part of a page that shows the result of `load`, or why it failed.
 * @param {() => Promise<Child>} load
 * @returns {Page}
 */
export function asyncSection(load) {
  const root = element(
    "div",
    { class: "stack", tabindex: "-1" },
    element("p", "empty", "Loading…"),
  );
  let latest = 0;
  const refresh = async () => {
    const attempt = ++latest;
    const content = await load().catch((error) => {
      const problem = callout(errorMessage(error));
      problem.role = "alert";
      return problem;
    });
    if (attempt !== latest) return;
    if (root.contains(document.activeElement)) root.focus({ preventScroll: true });
    root.replaceChildren(fragment([content]));
  };
  return { root, refresh };
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} build
 * @param {string} whenEmpty
 * @returns {Node}
 */
export function listing(items, build, whenEmpty) {
  if (!items.length) return empty(whenEmpty);
  const rest = items.slice(ITEMS_PER_PAGE);
  const more = rest.length > 0 && moreButton(async () => listing(rest, build, whenEmpty));
  return fragment([...items.slice(0, ITEMS_PER_PAGE).map(build), more]);
}

/**
 * Calls a tool that returns a list, and draws its items, a button for the rest, and its warnings.
 * @template T
 * @param {string} tool
 * @param {object} args
 * @param {(item: T) => HTMLElement} build
 * @param {string} whenEmpty
 * @returns {Promise<Node>}
 */
export async function toolListing(tool, args, build, whenEmpty) {
  /** @type {{data: ToolPage<T>}} */
  const { data } = await callTool(tool, args);
  const { items, next, warnings = [] } = data;
  return fragment([
    ...(items.length ? items.map(build) : [empty(whenEmpty)]),
    next && moreButton(() => toolListing(tool, { ...args, ...next }, build, whenEmpty)),
    ...warnings.map(empty),
  ]);
}

/** @param {() => Promise<Node>} load Returns what replaces the button. */
function moreButton(load) {
  const showMore = async () => {
    const content = await load();
    const first = content instanceof DocumentFragment ? content.firstChild : content;
    node.replaceWith(content);
    if (!(first instanceof HTMLElement)) return;
    first.tabIndex = -1;
    first.focus();
  };
  const node = button("more", showMore, "Show more");
  return node;
}

/** @param {string} text */
export function empty(text) {
  return element("p", "empty", text);
}

/** @param {Child} title @param {Child[]} beside */
export function cardHeading(title, ...beside) {
  return element("div", "card-heading", element("h2", "", title), ...beside);
}

/** @param {string} thread */
export function threadLink(thread) {
  return element("a", { href: `#/chat/${thread}` }, "Open the thread");
}
