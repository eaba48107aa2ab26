// Keeps what is on the page current. A node names the resources that it shows, and is asked to read
// them again when the server says that one has changed.

/** @import { Resource } from "./types.js" */

const STALE = "stale";

/**
 * @param {HTMLElement} node
 * @param {Resource[]} resources
 * @param {() => unknown} refresh
 */
export function follow(node, resources, refresh) {
  node.dataset.follows = resources.join(" ");
  node.addEventListener(STALE, refresh);
}

/** @param {Resource[]} [resources] With none, everything is read again, as after a reconnect. */
export function refreshFollowers(resources) {
  const selectors = resources?.map((it) => `[data-follows~="${it}"]`) ?? ["[data-follows]"];
  if (!selectors.length) return;
  for (const node of document.querySelectorAll(selectors.join())) {
    node.dispatchEvent(new Event(STALE));
  }
}

/**
 * Returns a function that runs `task`, but never twice at once. Calls during a run share one more.
 * @param {() => Promise<void>} task
 */
export function coalesced(task) {
  let running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  let next;
  return () => {
    next ??= running.then(() => {
      next = undefined;
      const run = task();
      running = run.catch(() => {});
      return run;
    });
    return next;
  };
}
