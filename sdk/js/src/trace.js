// Rewrites positions in the bundle as the files and lines that the author wrote.

/** @import { LineMap } from "./types.js" */

export const BUNDLE_FILE = "agentos-bundle.js";
/** Enough frames to find the cause, without a runaway recursion filling the model's context. */
const MAX_FRAMES = 8;

/**
 * Returns the frames of a stack that are not the SDK's, as `FILE:LINE`, innermost first.
 * @param {string} stack
 * @param {LineMap} lineMap
 */
export function framesOf(stack, { files, lines }) {
  const frames = [...stack.matchAll(/agentos-bundle\.js:(\d+):(\d+)/g)].flatMap(([, line, at]) => {
    const segments = lines[Number(line) - 1] ?? [];
    const segment = segments.findLast(([column]) => column < Number(at)) ?? segments[0];
    const file = segment && files[segment[1]];
    return file ? [`${file}:${segment[2]}`] : [];
  });
  const distinct = [...new Set(frames)];
  const shown = distinct.slice(0, MAX_FRAMES);
  // However deep a dependency threw, the author's own line is the one to see.
  const own = distinct.find((frame) => !frame.includes("node_modules/"));
  return own && !shown.includes(own) ? [...shown, own] : shown;
}
