// Files outside the sandbox: the real ones, with the plugin's own folders in a temporary place.

/** @import { FileKind } from "../types.js" */
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @type {Record<string, string>} */
const WASI_ERROR_CODES = {
  EACCES: "access",
  EEXIST: "exist",
  EISDIR: "is-directory",
  ENOENT: "no-entry",
  ENOTDIR: "not-directory",
  ENOTEMPTY: "not-empty",
  EPERM: "not-permitted",
};

/** @type {string | undefined} */
let privateFolders;

export function removePrivateFolders() {
  if (privateFolders) fs.rmSync(privateFolders, { recursive: true, force: true });
  privateFolders = undefined;
  process.off("exit", removePrivateFolders);
}

/** @param {string} path */
function diskPath(path) {
  const inside = /^\/\.agentos\/((?:data|cache|knowledge|tmp)(?:\/.*)?)$/s.exec(path)?.[1];
  if (!inside) return path;
  if (!privateFolders) {
    privateFolders = fs.mkdtempSync(join(tmpdir(), "agentos-test-"));
    for (const name of ["data", "cache", "knowledge", "tmp"])
      fs.mkdirSync(join(privateFolders, name));
    process.on("exit", removePrivateFolders);
  }
  return join(privateFolders, inside);
}

/** @type {(entry: fs.Dirent | fs.Stats) => FileKind} */
function kindOf(entry) {
  if (entry.isSymbolicLink()) return "link";
  if (entry.isDirectory()) return "folder";
  return entry.isFile() ? "file" : "other";
}

/** @type {(error: unknown) => string | undefined} */
export function errorCodeOf(error) {
  const { code, syscall } = /** @type {NodeJS.ErrnoException} */ (error);
  return syscall && code && (WASI_ERROR_CODES[code] ?? code);
}

/** @type {(path: string) => Uint8Array} */
export const read = (path) => new Uint8Array(fs.readFileSync(diskPath(path)));

/** @type {(path: string, bytes: Uint8Array, append: boolean) => void} */
export const write = (path, bytes, append) =>
  fs.writeFileSync(diskPath(path), bytes, { flag: append ? "a" : "w" });

/** @param {string} path */
export const list = (path) =>
  fs
    .readdirSync(diskPath(path), { withFileTypes: true })
    .map((entry) => ({ name: entry.name, kind: kindOf(entry) }));

/** @param {string} path */
export function stat(path, followLinks = true) {
  const found = followLinks ? fs.statSync(diskPath(path)) : fs.lstatSync(diskPath(path));
  return { kind: kindOf(found), size: found.size, modified: found.mtime };
}

/** @type {(path: string) => void} */
export const makeFolder = (path) => fs.mkdirSync(diskPath(path));

/** @type {(path: string) => void} */
export const removeFile = (path) => fs.unlinkSync(diskPath(path));

/** @type {(path: string) => void} */
export const removeFolder = (path) => fs.rmdirSync(diskPath(path));

/** @type {(from: string, to: string) => void} */
export const move = (from, to) => fs.renameSync(diskPath(from), diskPath(to));

/** @type {(path: string, executable: boolean) => void} */
export function setExecutable(path, executable) {
  const mode = fs.statSync(diskPath(path)).mode & ~0o111;
  fs.chmodSync(diskPath(path), executable ? mode | ((mode & 0o444) >> 2) : mode);
}
