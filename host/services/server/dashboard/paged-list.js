// A list that is read a page at a time. When it is read again it keeps its place: as many pages, and
// the same nodes for the items that are unchanged, with their focus and whatever is open in them.

/** @import { ListPage, Resource } from "./types.js" */

import { element } from "./dom.js";
import { coalesced, follow } from "./followers.js";
import { errorMessage } from "./format.js";
import { button, callout, empty } from "./widgets.js";

/**
 * @template T
 * @typedef {object} ListOptions
 * @property {() => Promise<ListPage<T>>} load Reads the first page.
 * @property {(item: T) => HTMLElement} build
 * @property {() => string} whenEmpty
 * @property {Resource[]} follows
 * @property {string} [className]
 */

/**
 * @template T
 * @param {ListOptions<T>} options
 */
export function pagedList({ load, build, whenEmpty, follows, className = "stack" }) {
  const root = element("div", { class: className, tabindex: "-1" }, empty("Loading…"));
  /** @type {Map<string, HTMLElement>} */
  let nodes = new Map();
  let pageCount = 1;
  /** @type {ListPage<T>[]} */
  let pages = [];

  const draw = () => {
    const known = nodes;
    nodes = new Map();
    for (const item of pages.flatMap(({ items }) => items)) {
      let key = JSON.stringify(item);
      while (nodes.has(key)) key += "+";
      nodes.set(key, known.get(key) ?? build(item));
    }
    const warnings = new Set(pages.flatMap((page) => page.warnings ?? []));
    reconcile(root, [
      ...(nodes.size ? nodes.values() : [empty(whenEmpty())]),
      ...(pages.at(-1)?.next ? [more] : []),
      ...[...warnings].map(empty),
    ]);
  };
  let isStale = true;
  const read = coalesced(async () => {
    const loaded = isStale ? [] : [...pages];
    isStale = false;
    try {
      while (loaded.length < pageCount) {
        const next = loaded.length ? loaded.at(-1)?.next : load;
        if (!next) break;
        loaded.push(await next());
      }
      pages = loaded;
      draw();
    } catch (error) {
      isStale = true;
      const problem = callout(errorMessage(error));
      problem.role = "alert";
      reconcile(root, [problem]);
    }
  });
  const refresh = () => {
    isStale = true;
    return read();
  };
  const showMore = async () => {
    const shown = nodes.size;
    pageCount = pages.length + 1;
    await read();
    const first = [...nodes.values()][shown];
    first?.setAttribute("tabindex", "-1");
    first?.focus();
  };
  const more = button("more", showMore, "Show more");
  follow(root, follows, refresh);
  return {
    root,
    refresh,
    /** Goes back to the first page, as for another query. */
    restart() {
      pageCount = 1;
      return refresh();
    },
  };
}

/**
 * Gives `parent` these children, and moves none that is in order already, which would blur it.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function reconcile(parent, children) {
  const wanted = new Set(/** @type {Element[]} */ (children));
  for (const child of [...parent.children].filter((it) => !wanted.has(it))) {
    if (child.contains(document.activeElement)) parent.focus({ preventScroll: true });
    child.remove();
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
