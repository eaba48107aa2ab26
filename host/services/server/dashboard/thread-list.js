/** @import { Activity, ListPage, Thread } from "./types.js" */

import { requestPage } from "./api.js";
import { element, icon } from "./dom.js";
import { pagedList } from "./paged-list.js";
import { time } from "./widgets.js";

/** @type {Partial<Record<Activity, string>>} */
const MARKS = { running: "Running", waiting: "Waits for your answer" };

/** The list of threads in the sidebar. */
export class ThreadList {
  /** @type {string | undefined} */
  #selected;
  #list = pagedList({
    load: async () => toTheMinute(await requestPage("threads")),
    build: (thread) => this.#link(thread),
    whenEmpty: () => "No threads yet.",
    follows: ["threads"],
    className: "thread-links",
  });
  root = element(
    "nav",
    { class: "threads", "aria-label": "Threads" },
    element(
      "div",
      "threads-heading",
      element("span", "eyebrow", "Threads"),
      element(
        "a",
        { class: "button quiet square", href: "#/chat", "aria-label": "New thread" },
        icon("plus"),
      ),
    ),
    this.#list.root,
  );

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    for (const link of this.#list.root.querySelectorAll("a")) this.#mark(link);
  }

  /** @param {Thread} thread */
  #link({ id, title, updated, activity }) {
    const label = MARKS[activity];
    const link = element(
      "a",
      { href: `#/chat/${id}`, "data-thread": id, "data-activity": activity },
      label &&
        element("span", { class: "thread-mark", role: "img", "aria-label": label, title: label }),
      element("div", "", element("p", "clipped", title || "New thread"), time(updated)),
    );
    this.#mark(link);
    return link;
  }

  /** @param {HTMLAnchorElement} link */
  #mark(link) {
    link.ariaCurrent = link.dataset.thread === this.#selected ? "true" : null;
  }
}

/**
 * A running thread is written several times a second, and a link that is replaced loses its click.
 * @param {ListPage<Thread>} page
 * @returns {ListPage<Thread>}
 */
function toTheMinute({ items, next }) {
  return {
    items: items.map((thread) => ({ ...thread, updated: `${thread.updated.slice(0, 16)}Z` })),
    next: next && (async () => toTheMinute(await next())),
  };
}
