// Files inside the sandbox, over `wasi:filesystem`.

/** @import { Descriptor } from "wasi:filesystem/preopens@0.2.12" */
/** @import { Json, FileKind } from "../types.js" */
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";
import { concatBytes, MAX_CHUNK_BYTES } from "./bytes.js";

export { setExecutable } from "./wasi.js";

const FOLLOW = { symlinkFollow: true };
/** @type {Record<string, FileKind>} */
const KINDS = { "regular-file": "file", directory: "folder", "symbolic-link": "link" };

/** @type {[Descriptor, string][] | undefined} */
let mounts;

/**
 * Returns the innermost mount of a path, and the path within it. The host resolves the rest.
 * @param {string} path
 * @returns {[Descriptor, string]}
 */
function resolveMount(path) {
  mounts ??= getDirectories().sort(([, one], [, other]) => other.length - one.length);
  const absolute = `/${path.replace(/^(\.?\/)+/, "")}`;
  const mount = mounts.find(([, at]) => at === "/" || `${absolute}/`.startsWith(`${at}/`));
  if (!mount || path === "") throw Object.assign(new Error(path), { payload: "no-entry" });
  return [mount[0], absolute.slice(mount[1].length).replace(/^\/+/, "") || "."];
}

/** @type {(path: string, openFlags: object, access: object) => Descriptor} */
function open(path, openFlags, access) {
  const [mount, inside] = resolveMount(path);
  return mount.openAt(FOLLOW, inside, openFlags, access);
}

/** @type {(error: Json) => string | undefined} */
export const errorCodeOf = (error) => error.payload;

/** @param {string} path */
export function read(path) {
  using file = open(path, {}, { read: true });
  const chunks = [];
  for (let offset = 0; ; ) {
    const [chunk, ended] = file.read(MAX_CHUNK_BYTES, BigInt(offset));
    if (chunk.length > 0) chunks.push(chunk);
    if (ended || chunk.length === 0) return concatBytes(chunks);
    offset += chunk.length;
  }
}

/** @type {(path: string, bytes: Uint8Array, append: boolean) => void} */
export function write(path, bytes, append) {
  using file = open(path, { create: true, truncate: !append }, { write: true });
  const start = append ? file.stat().size : 0n;
  for (let done = 0; done < bytes.length; ) {
    done += Number(
      file.write(bytes.subarray(done, done + Number(MAX_CHUNK_BYTES)), start + BigInt(done)),
    );
  }
}

/** @param {string} path */
export function list(path) {
  using folder = open(path, { directory: true }, { read: true });
  using stream = folder.readDirectory();
  const entries = [];
  for (let entry = stream.readDirectoryEntry(); entry; entry = stream.readDirectoryEntry()) {
    entries.push({ name: entry.name, kind: KINDS[entry.type] ?? "other" });
  }
  return entries;
}

/** @param {string} path */
export function stat(path, followLinks = true) {
  const [mount, inside] = resolveMount(path);
  const found = mount.statAt({ symlinkFollow: followLinks }, inside);
  const { seconds = 0n, nanoseconds = 0 } = found.dataModificationTimestamp ?? {};
  const modified = new Date(Number(seconds) * 1e3 + nanoseconds / 1e6);
  return { kind: KINDS[found.type] ?? "other", size: Number(found.size), modified };
}

/** @param {string} path */
export function makeFolder(path) {
  const [mount, inside] = resolveMount(path);
  mount.createDirectoryAt(inside);
}

/** @param {string} path */
export function removeFile(path) {
  const [mount, inside] = resolveMount(path);
  mount.unlinkFileAt(inside);
}

/** @param {string} path */
export function removeFolder(path) {
  const [mount, inside] = resolveMount(path);
  mount.removeDirectoryAt(inside);
}

/** @type {(from: string, to: string) => void} */
export function move(from, to) {
  const [mount, inside] = resolveMount(from);
  mount.renameAt(inside, ...resolveMount(to));
}
