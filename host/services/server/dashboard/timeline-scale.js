// A call takes milliseconds, a model seconds and an approval minutes, so on one even scale most calls
// would have no width. Each burst of overlapping calls gets a scale of its own instead, and the time
// between bursts is left out. Two bars still overlap exactly when their calls did.

/** @typedef {{from: number, to: number}} Span */

/** The share of the whole width that all the gaps take together. */
const GAPS_SHARE = 0.2;
const MAX_GAP_SHARE = 0.04;

/**
 * @template {Span} T
 * @param {T[]} spans
 */
export function burstsOf(spans) {
  /** @type {(Span & {items: T[]})[]} */
  const bursts = [];
  for (const span of spans.toSorted((one, other) => one.from - other.from)) {
    const last = bursts.at(-1);
    if (last && span.from < last.to) {
      last.to = Math.max(last.to, span.to);
      last.items.push(span);
    } else {
      bursts.push({ from: span.from, to: span.to, items: [span] });
    }
  }
  return bursts;
}

/**
 * Adds to each burst a function from a time to a position between 0 and 1.
 * @template {Span} Burst
 * @param {Burst[]} bursts
 */
export function scaled(bursts) {
  const weight = (/** @type {Span} */ { from, to }) => Math.log(2 + to - from);
  const gap = Math.min(MAX_GAP_SHARE, GAPS_SHARE / bursts.length);
  const total = bursts.reduce((sum, burst) => sum + weight(burst), 0);
  const unit = (1 - gap * (bursts.length - 1)) / total;
  let next = 0;
  return bursts.map((burst) => {
    const left = next;
    const width = weight(burst) * unit;
    const length = burst.to - burst.from;
    next += width + gap;
    const position = (/** @type {number} */ time) =>
      left + (length && (width * (time - burst.from)) / length);
    return { ...burst, position };
  });
}

/** @param {Span[]} spans */
export function peakConcurrency(spans) {
  const edges = spans.flatMap(({ from, to }) => [
    { time: from, step: 1 },
    { time: to, step: -1 },
  ]);
  edges.sort((one, other) => one.time - other.time || one.step - other.step);
  let running = 0;
  let peak = 1;
  for (const { step } of edges) {
    running += step;
    peak = Math.max(peak, running);
  }
  return peak;
}
