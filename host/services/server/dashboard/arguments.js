import { element, fragment } from "./dom.js";
import { visible, visibleLine } from "./visible.js";

/** A summary is longer than a line, so that the style sheet does the cutting. */
const MAX_SUMMARY_CHARACTERS = 200;

/** The arguments that say most about a call. JSON objects arrive in no useful order. */
const SUMMARY_ARGUMENTS = ["command", "url", "pattern", "query", "path", "from", "title", "task"];

/** @param {unknown} args @returns {[string, string][]} */
function pairs(args) {
  return Object.entries(args ?? {}).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
}

/** @param {unknown} args */
export function argumentSummary(args) {
  const all = new Map(pairs(args));
  const preferred = SUMMARY_ARGUMENTS.flatMap((name) => all.get(name) ?? []);
  const text = (preferred.length ? preferred : [...all.values()]).join(" · ");
  return visibleLine(text.slice(0, MAX_SUMMARY_CHARACTERS));
}

/**
 * Lists every argument in full.
 * @param {unknown} args
 */
export function argumentList(args) {
  const rows = pairs(args).flatMap(([name, value]) => [
    element("dt", "", visibleLine(name)),
    element("dd", "", visible(value)),
  ]);
  return element("dl", "arguments", fragment(rows));
}
