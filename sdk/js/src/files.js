// Files, since the engine has none. A relative path starts in the working folder.

/** @import { FileKind } from "./types.js" */
import * as filesystem from "#filesystem";
import { Failure } from "./failure.js";
import { toBytes } from "./output.js";

/** @type {Record<string, [code: string, reason: string]>} */
const FAILURES_BY_ERROR_CODE = {
  access: ["denied", "it is not allowed"],
  "not-permitted": ["denied", "it is not allowed"],
  "no-entry": ["not-found", "there is no such file or folder"],
  exist: ["failed", "it exists already"],
  "is-directory": ["failed", "it is a folder"],
  "not-directory": ["failed", "a file is where a folder should be"],
  "not-empty": ["failed", "the folder is not empty"],
};

/**
 * @template Value
 * @param {string} verb
 * @param {string} path
 * @param {() => Value} work
 */
function withFileErrors(verb, path, work) {
  if (typeof path !== "string") throw new TypeError(`cannot ${verb} ${path}: a path is a string`);
  try {
    return work();
  } catch (error) {
    const errorCode = filesystem.errorCodeOf(error);
    if (!errorCode) throw error;
    const [code, reason] = FAILURES_BY_ERROR_CODE[errorCode] ?? ["failed", errorCode];
    throw new Failure(`cannot ${verb} ${path}: ${reason}`, { code });
  }
}

/** @type {(path: string) => Uint8Array} */
export const readBytes = (path) => withFileErrors("read", path, () => filesystem.read(path));

/**
 * Reads a file as UTF-8. Fails on other bytes, since writing that text back would damage the file.
 * @param {string} path
 */
export function readText(path) {
  const bytes = readBytes(path);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch (cause) {
    throw new Failure(`cannot read ${path}: it is not UTF-8 text`, { cause });
  }
}

/**
 * Creates or replaces a file, in a folder that exists.
 * @param {string} path
 * @param {string | Uint8Array} content
 * @param {{ append?: boolean }} [options]
 */
export function write(path, content, { append = false } = {}) {
  withFileErrors("write", path, () => filesystem.write(path, toBytes(content), append));
}

/**
 * Returns a folder's entries, sorted by name.
 * @returns {{ name: string, kind: FileKind }[]}
 */
export function list(path = ".") {
  const entries = withFileErrors("list", path, () => filesystem.list(path));
  return entries.sort((one, other) => (one.name < other.name ? -1 : 1));
}

/**
 * Returns a path's metadata, following links, or `undefined` when nothing is there.
 * @param {string} path
 * @returns {{ kind: FileKind, size: number, modified: Date } | undefined}
 */
export function stat(path) {
  try {
    return withFileErrors("find", path, () => filesystem.stat(path));
  } catch (error) {
    if (error instanceof Failure && error.code === "not-found") return undefined;
    throw error;
  }
}

/**
 * Makes a folder and its missing parents. One that exists is left as it is.
 * @param {string} path
 */
export function makeFolder(path) {
  if (stat(path)?.kind === "folder") return;
  const parent = path.replace(/\/*[^/]*\/*$/, "");
  if (parent) makeFolder(parent);
  withFileErrors("create", path, () => filesystem.makeFolder(path));
}

/**
 * Deletes a file, a link or an empty folder. With `recursive`, a folder's contents go too.
 * @param {string} path
 * @param {{ recursive?: boolean }} [options]
 */
export function remove(path, { recursive = false } = {}) {
  // A final slash would make a link stand for the folder that it points to.
  const name = withFileErrors("delete", path, () => path.replace(/(.)\/+$/, "$1"));
  const isFolder =
    withFileErrors("delete", path, () => filesystem.stat(name, false)).kind === "folder";
  if (isFolder && recursive) {
    for (const entry of list(name)) remove(`${name}/${entry.name}`, { recursive });
  }
  withFileErrors("delete", path, () =>
    isFolder ? filesystem.removeFolder(name) : filesystem.removeFile(name),
  );
}

/** @type {(from: string, to: string) => void} */
export const move = (from, to) =>
  withFileErrors(`move ${from} to`, to, () => filesystem.move(from, to));

/**
 * Lets whoever may read a file run it too, or with `false` lets nobody run it.
 * @param {string} path
 */
export function setExecutable(path, executable = true) {
  withFileErrors("change the mode of", path, () => filesystem.setExecutable(path, executable));
}
