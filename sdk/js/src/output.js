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
 * A result with text for the model and data for code. The tool's `returns` describes the data.
 * @template Data
 */
export class Output {
  /**
   * @param {string} text
   * @param {Data} data
   */
  constructor(text, data) {
    if (typeof text !== "string" || data === undefined) {
      throw new TypeError('Output takes text and then data, as in new Output("2 words", 2)');
    }
    this.text = text;
    this.data = data;
  }

  /**
   * Refuses to be part of other data, where its text would pass for a field.
   * @returns {never}
   */
  toJSON() {
    throw new TypeError("Output cannot be inside JSON: return it as the tool's whole result");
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
 * Converts the result of a tool that declares `returns`. The host wants its data last.
 * @param {unknown} value
 * @returns {Content[]}
 */
export function declaredContentOf(value) {
  if (value instanceof Output) return [{ tag: "text", val: value.text }, dataOf(value.data)];
  if (value === undefined || value instanceof Media || isMediaList(value)) {
    throw new TypeError("a tool that declares returns must return data, or an Output");
  }
  return [dataOf(value)];
}

/**
 * Converts the result of a tool that does not declare `returns`.
 * @param {unknown} value
 * @returns {Content[]}
 */
export function contentOf(value) {
  // With no schema in the manifest, the host would send the model the data too.
  if (value instanceof Output) {
    throw new TypeError(
      "a tool that returns an Output must describe its data: " +
        "add returns: arg.object({ ... }) to its options, or returns: arg.json() for any JSON",
    );
  }
  if (value === undefined) return [];
  if (typeof value === "string") return [{ tag: "text", val: value }];
  if (value instanceof Media) return [{ tag: "media", val: value }];
  return isMediaList(value) ? value.flatMap(contentOf) : [dataOf(value)];
}

/**
 * @param {unknown} value
 * @returns {value is unknown[]}
 */
function isMediaList(value) {
  return Array.isArray(value) && value.some((piece) => piece instanceof Media);
}

/** @type {(value: unknown) => Content} */
function dataOf(value) {
  const json = JSON.stringify(value);
  if (json === undefined) throw unsupportedResult(value);
  // A replacer is slow, so it runs only on a result that may have lost something.
  if (json.includes("{}")) JSON.stringify(value, refuseOpaque);
  return { tag: "data", val: json };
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
