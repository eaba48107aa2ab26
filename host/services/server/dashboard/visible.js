// Text that a person decides by must hide nothing, and must not be able to reorder itself.

import { element, fragment } from "./dom.js";

const HIDDEN_CHARACTER = /((?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/** @param {string} text */
export function visible(text) {
  return fragment(
    text.split(HIDDEN_CHARACTER).map((piece, index) => (index % 2 ? marker(piece) : piece)),
  );
}

/**
 * Also marks line breaks, which in a name would pass for the start of something else.
 * @param {string} text
 */
export function visibleLine(text) {
  const lines = text.split("\n");
  return fragment(lines.flatMap((line, index) => [index > 0 && marker("\n"), visible(line)]));
}

/**
 * Writes the codes as plain text, which costs no nodes however many there are.
 * @param {string} text
 */
export function escapeHidden(text) {
  return text.replace(new RegExp(HIDDEN_CHARACTER, "gu"), codeOf);
}

/** @param {string} character */
function marker(character) {
  return element("span", "unseen", { "\r": "CR", "\n": "LF" }[character] ?? codeOf(character));
}

/** @param {string} character */
function codeOf(character) {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}
