/** @import { CallRow } from "./call.js" */
/** @import { Span } from "./timeline-scale.js" */

import { argumentSummary } from "./arguments.js";
import { element, fragment } from "./dom.js";
import { formatDuration, pluralize } from "./format.js";
import { burstsOf, peakConcurrency, scaled } from "./timeline-scale.js";

/** The redraw interval, short enough to see a running call's bar grow. */
const TICK_MILLISECONDS = 250;

/** @typedef {Span & {row: CallRow}} CallSpan */
/** @typedef {Span & {items: CallSpan[], position: (time: number) => number}} Burst */

export class Timeline {
  root = element("div", {
    class: "timeline",
    role: "group",
    "aria-label": "Timeline",
    hidden: true,
  });
  /** @type {CallRow[]} */
  #rows = [];
  #frame = 0;
  #tick = 0;

  /** @param {Iterable<CallRow>} rows */
  show(rows) {
    this.#rows = [...rows];
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    this.#frame = 0;
    clearTimeout(this.#tick);
    const spans = this.#rows.flatMap((row) => {
      const from = row.started;
      return from === undefined ? [] : [{ row, from, to: row.ended ?? Math.max(from, Date.now()) }];
    });
    this.root.hidden = !spans.length;
    if (!spans.length) return;
    const peak = peakConcurrency(spans);
    const summary = pluralize(spans.length, "call") + (peak > 1 ? `, ${peak} at once` : "");
    const heading = [element("p", "eyebrow", "Timeline"), element("span", "muted", summary)];
    const bursts = scaled(burstsOf(spans));
    const lanes = bursts.flatMap((burst) => burst.items.map((span) => lane(span, burst)));
    this.root.replaceChildren(
      element("div", "card-heading", ...heading),
      element("ol", "", fragment(lanes)),
      legend(bursts),
    );
    // A turn that was replaced by its stored form never ends, and has left the page.
    if (
      spans.some(({ row }) => row.ended === undefined) &&
      this.root.parentElement?.parentElement
    ) {
      this.#tick = setTimeout(() => this.show(this.#rows), TICK_MILLISECONDS);
    }
  }
}

const KINDS = {
  overlapped: "overlapped",
  alone: "ran alone",
  failed: "failed",
  waited: "waited for you",
};

/** @param {CallSpan} span @param {Burst} burst */
function kindOf({ row }, { items }) {
  if (row.state === "failed") return "failed";
  return items.length > 1 ? "overlapped" : "alone";
}

/**
 * Returns the waits within the bar. A call that is approved first starts after its wait.
 * @param {CallSpan} span
 */
function waitsOf({ row, from, to }) {
  const waits = row.waits.filter((wait) => wait.from >= from);
  return waits.map((wait) => ({ from: wait.from, to: wait.to ?? Math.max(to, wait.from) }));
}

/** @param {CallSpan} span @param {Burst} burst */
function lane(span, burst) {
  const { call, isSimulated } = span.row;
  const bar = (/** @type {Span} */ { from, to }, /** @type {keyof typeof KINDS} */ kind) => {
    const node = element("span", { class: `span ${kind}`, role: "img", "aria-label": KINDS[kind] });
    node.style.setProperty("--from", String(burst.position(from)));
    node.style.setProperty("--to", String(burst.position(to)));
    return node;
  };
  const waits = waitsOf(span).map((wait) => bar(wait, "waited"));
  return element(
    "li",
    isSimulated ? "simulated" : "",
    element("code", "tool clipped", call.tool),
    element("code", "muted clipped", isSimulated ? "simulated" : argumentSummary(call.arguments)),
    element("span", "length", formatDuration(span.to - span.from)),
    element("div", "track", bar(span, kindOf(span, burst)), ...waits),
  );
}

/** @param {Burst[]} bursts */
function legend(bursts) {
  const used = bursts.flatMap((burst) =>
    burst.items.flatMap((span) => [kindOf(span, burst), waitsOf(span).length > 0 && "waited"]),
  );
  const keys = Object.entries(KINDS)
    .filter(([kind]) => used.includes(kind))
    .map(([kind, label]) => element("span", "", element("span", `span ${kind}`), label));
  return element("div", { class: "legend", "aria-hidden": "true" }, ...keys);
}
