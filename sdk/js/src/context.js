// The call in progress: where it comes from, and how to report on it.

/** @import { Context, Json } from "./types.js" */
import * as host from "#host";

const LEVELS = ["debug", "info", "warn", "error"];

/**
 * Returns where the call comes from, and the plugin's settings. Hosts may add keys.
 * @returns {Context}
 */
export function current() {
  return JSON.parse(host.current());
}

/**
 * Returns the `settings` of the plugin's `config.yaml`.
 * @returns {Record<string, Json>}
 */
export function settings() {
  return current().settings ?? {};
}

/**
 * Writes a line to the host's log. It is no part of the tool's result.
 * @param {"debug" | "info" | "warn" | "error"} level
 * @param {string} message
 */
export function log(level, message) {
  if (!LEVELS.includes(level)) {
    throw new TypeError(`log takes a level and then the message. Levels: ${LEVELS.join(", ")}`);
  }
  host.log(level, String(message));
}

/**
 * Tells the user how far a long call has come.
 * @param {number} done
 * @param {number | null} [total]
 * @param {string} [message]
 */
export function progress(done, total, message = "") {
  /** @param {number} count */
  const whole = (count) => BigInt(Math.max(0, Math.round(count)));
  host.progress(whole(done), typeof total === "number" ? whole(total) : undefined, message);
}
