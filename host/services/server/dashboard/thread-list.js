/** @import { Thread } from "./types.js" */

import { request } from "./api.js";
import { element, fragment, icon } from "./dom.js";
import { time } from "./widgets.js";

/** The list of threads in the sidebar. */
export class ThreadList {
  #list = element("ul");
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
    this.#list,
  );
  /** @type {Map<string, Thread>} */
  #known = new Map();
  /** @type {Map<string, string>} */
  #activities = new Map();
  /** @type {string | undefined} */
  #selected;
  #latestRefresh = 0;

  async refresh() {
    const refresh = ++this.#latestRefresh;
    /** @type {Thread[]} */
    const threads = await request("threads");
    if (refresh !== this.#latestRefresh) return;
    this.#known = new Map(threads.map((thread) => [thread.id, thread]));
    const focused = this.#links().find((link) => link === document.activeElement)?.hash;
    const rows = threads.map(({ id, updated }) => {
      const title = element("span", "clipped", this.titleOf(id));
      const attributes = { href: `#/chat/${id}`, "data-thread": id };
      return element("li", "", element("a", attributes, title, time(updated)));
    });
    this.#list.replaceChildren(fragment(rows));
    this.#updateLinks();
    this.#links()
      .find((link) => link.hash === focused)
      ?.focus();
  }

  /** @param {string | undefined} id */
  titleOf(id) {
    return this.#known.get(id ?? "")?.title || "New thread";
  }

  /** @param {string | undefined} id */
  folderOf(id) {
    return this.#known.get(id ?? "")?.folder;
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    this.#updateLinks();
  }

  /** @param {string} id @param {string} activity */
  setActivity(id, activity) {
    if (this.#activities.get(id) === activity) return;
    this.#activities.set(id, activity);
    this.#updateLinks();
  }

  #links() {
    return [...this.#list.querySelectorAll("a")];
  }

  #updateLinks() {
    for (const link of this.#links()) {
      const id = link.dataset.thread ?? "";
      const activity = this.#activities.get(id) ?? "idle";
      link.ariaCurrent = id === this.#selected ? "true" : null;
      link.dataset.activity = activity;
      link.title = activity === "waiting" ? "It waits for your answer" : "";
    }
  }
}
