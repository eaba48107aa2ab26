// Turns what a tool returns into the pieces of a result.

/** @import { Content } from "./types.js" */

/** A picture, sound or other file, as a tool's result. */
export class Media {
  /**
   * @param {string} mimeType
   * @param {Uint8Array | ArrayBuffer} bytes
   */
  constructor(mimeType, bytes) {
    if (typeof mimeType !== "string") throw new TypeError("Media takes a MIME type, then bytes");
    this.mimeType = mimeType;
    this.bytes = toBytes(bytes);
  }
}

/**
 * @param {string | Uint8Array | ArrayBuffer} content
 * @returns {Uint8Array}
 */
export function toBytes(content) {
  if (typeof content === "string") return new TextEncoder().encode(content);
  if (content instanceof Uint8Array) return content;
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  throw new TypeError(`expected a string or a Uint8Array, but got ${typeof content}`);
}

/**
 * @param {unknown} value
 * @returns {Content[]}
 */
export function contentOf(value) {
  if (value === undefined) return [];
  if (typeof value === "string") return [{ tag: "text", val: value }];
  if (value instanceof Media) return [{ tag: "media", val: value }];
  if (Array.isArray(value) && value.some((piece) => piece instanceof Media)) {
    return value.flatMap(contentOf);
  }
  const json = JSON.stringify(value);
  if (json === undefined) throw unsupportedResult(value);
  // A replacer is slow, so it runs only on a result that may have lost something.
  if (json.includes("{}")) JSON.stringify(value, refuseOpaque);
  return [{ tag: "data", val: json }];
}

/**
 * Refuses values that JSON turns into `{}`, since the caller would never learn why.
 * @type {(key: string, value: unknown) => unknown}
 */
function refuseOpaque(_, value) {
  if ([Map, Set, Promise, Response].some((kind) => value instanceof kind)) {
    throw unsupportedResult(value);
  }
  return value;
}

/** @param {unknown} value */
function unsupportedResult(value) {
  const fix = value instanceof Promise ? "await it, or use Promise.all" : "return text or JSON";
  return new TypeError(`a tool cannot return a ${value?.constructor.name}: ${fix}`);
}
