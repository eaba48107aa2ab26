/** @param {number} number @param {string} noun */
export function pluralize(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * Returns milliseconds with their fraction, which `Date` drops. Many calls take less than one.
 * @param {string} timestamp
 */
export function parseTimestamp(timestamp) {
  const fraction = /\.\d+/.exec(timestamp)?.[0] ?? "";
  return Date.parse(timestamp.replace(fraction, "")) + Number(fraction) * 1000;
}

/** @param {number} length The time in milliseconds. */
export function formatDuration(length) {
  if (length < 10) return `${length.toFixed(1)} ms`;
  if (length < 1000) return `${Math.round(length)} ms`;
  if (length < 60_000) return `${(length / 1000).toFixed(1)} s`;
  return `${Math.floor(length / 60_000)} min ${Math.floor(length / 1000) % 60} s`;
}

/** @param {string} timestamp */
export function formatTime(timestamp) {
  const date = new Date(timestamp);
  const now = new Date();
  if (date.toDateString() === now.toDateString()) {
    return date.toLocaleTimeString([], { timeStyle: "short" });
  }
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString([], { year, month: "short", day: "numeric" });
}

/** @param {unknown} error */
export function errorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
