// Reduces a source map to the files and lines that a stack trace needs.

/** @import { LineMap } from "../src/types.js" */

const BASE64_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/**
 * @param {{ sources: string[], mappings: string }} map
 * @param {(source: string) => boolean} isShown
 * @returns {LineMap}
 */
export function lineMapOf({ sources, mappings }, isShown) {
  let file = 0;
  let line = 1;
  const lines = mappings.split(";").map((encodedLine) => {
    /** @type {LineMap["lines"][number]} */
    const segments = [];
    let column = 0;
    for (const encoded of encodedLine.split(",")) {
      const [columns = 0, files, lines = 0] = decodeVlq(encoded);
      column += columns;
      if (files === undefined) continue;
      file += files;
      line += lines;
      const last = segments.at(-1);
      if (last?.[1] !== file || last[2] !== line) segments.push([column, file, line]);
    }
    return segments;
  });
  return { files: sources.map((source) => (isShown(source) ? source : null)), lines };
}

/**
 * Decodes base64 VLQ: each digit holds five bits, and a sixth says that more follow. A number's
 * lowest bit is its sign.
 * @param {string} segment
 */
function decodeVlq(segment) {
  const numbers = [];
  let value = 0;
  let shift = 0;
  for (const letter of segment) {
    const digit = BASE64_DIGITS.indexOf(letter);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
      value = 0;
      shift = 0;
    }
  }
  return numbers;
}
