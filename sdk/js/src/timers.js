// Timers that outlast the call. They change when it commits, and arrive as the topic `timer`.

import * as host from "#host";

/**
 * Sets a timer, or moves the one with this id.
 * @param {string} id
 * @param {Date | number} due A number is in milliseconds, as from `Date.now()`.
 */
export function schedule(id, due) {
  const milliseconds = new Date(due).getTime();
  if (Number.isNaN(milliseconds)) throw new TypeError(`${due} is not a time: give a Date`);
  host.schedule(checkId(id), BigInt(Math.max(0, milliseconds)));
}

/** @param {string} id */
export function cancel(id) {
  host.cancel(checkId(id));
}

/**
 * Refuses an id that is not a string, so that a test fails where the sandbox would.
 * @param {string} id
 */
function checkId(id) {
  if (typeof id !== "string") throw new TypeError(`a timer's id is a string, not ${typeof id}`);
  return id;
}
