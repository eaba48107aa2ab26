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

/**
 * Every time is shown in the server's zone, whatever the browser's is. That is the zone in which
 * "tomorrow 2pm" and "today" are read, and in which reminders and agents speak.
 */
let timeZone = "UTC";
let formats = timeFormats();

function timeFormats() {
  /** @param {Intl.DateTimeFormatOptions} options */
  const format = (options) => new Intl.DateTimeFormat([], { timeZone, ...options });
  /** @type {Intl.DateTimeFormatOptions} */
  const brief = {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  };
  return {
    year: format({ year: "numeric" }),
    thisYear: format(brief),
    otherYear: format({ ...brief, year: "numeric" }),
    full: format({ dateStyle: "full", timeStyle: "full" }),
  };
}

/** @param {import("./types.js").TimeZone} zone */
export function setTimeZone({ name, offset }) {
  try {
    timeZone = name ?? offset;
    formats = timeFormats();
  } catch {
    // The browser's list of zones may be older than the server's.
    timeZone = offset;
    formats = timeFormats();
  }
}

export function timeZoneName() {
  return timeZone;
}

/**
 * Has the date even for today, since a tab may stay open past midnight.
 * @param {string} timestamp
 */
export function formatTime(timestamp) {
  const date = new Date(timestamp);
  const isThisYear = formats.year.format(date) === formats.year.format();
  return (isThisYear ? formats.thisYear : formats.otherYear).format(date);
}

/** @param {string} timestamp */
export function formatFullTime(timestamp) {
  return formats.full.format(new Date(timestamp));
}

/** @param {unknown} error */
export function errorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
