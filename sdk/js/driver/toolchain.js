// Installs the pinned toolchain on first use.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Failure } from "../src/failure.js";

/**
 * @typedef {object} Toolchain
 * @property {string} folder
 * @property {typeof import("esbuild")} esbuild
 * @property {(options: object, readable: string) => Promise<{ component: Uint8Array }>} componentize
 */

const FILES = ["package.json", "package-lock.json", "index.mjs"];
const PARTIAL_PREFIX = "js-partial-";
/** The age at which a partial install counts as interrupted, since no live one takes so long. */
const MAX_INSTALL_AGE_MS = 60 * 60 * 1000;

/** @param {string} name */
const pinned = (name) => fs.readFileSync(new URL(`../toolchain/${name}`, import.meta.url));

/** @type {(cache: string) => Promise<Toolchain>} */
export async function loadToolchain(cache) {
  const hash = createHash("sha256").update(`${process.platform} ${process.arch}`);
  for (const name of FILES) hash.update(pinned(name));
  const folder = join(cache, `js-${hash.digest("hex").slice(0, 16)}`);
  fs.mkdirSync(cache, { recursive: true });
  removeAbandoned(cache);
  if (!fs.existsSync(folder)) install(cache, folder);
  return { folder, ...(await import(pathToFileURL(join(folder, "index.mjs")).href)) };
}

/**
 * Installs aside and then renames, so the folder is whole or absent, and builds need no lock.
 * @type {(cache: string, folder: string) => void}
 */
function install(cache, folder) {
  const partial = fs.mkdtempSync(join(cache, PARTIAL_PREFIX));
  try {
    for (const name of FILES) fs.writeFileSync(join(partial, name), pinned(name));
    console.error("Installing the JavaScript toolchain. This happens once.");
    runNpm(partial);
    fs.renameSync(partial, folder);
  } catch (error) {
    const anotherBuildWon = fs.existsSync(folder);
    if (!anotherBuildWon) throw error;
  } finally {
    fs.rmSync(partial, { recursive: true, force: true });
  }
}

/** @param {string} folder */
function runNpm(folder) {
  // The native programs are optional packages, which a user's own settings might leave out.
  const options = ["--include=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
  const { error, status, stderr } = spawnSync("npm", ["ci", "--prefix", ".", ...options], {
    cwd: folder,
    encoding: "utf8",
  });
  if (error) {
    const command = process.platform === "darwin" ? "brew install node" : "sudo apt install npm";
    throw new Failure(`cannot run npm, which installs the toolchain: ${error.message}`, {
      hint: `To install it: ${command}\nOr get it with Node from https://nodejs.org/en/download`,
    });
  }
  if (status !== 0) {
    throw new Failure("npm could not install the toolchain", {
      hint: `${stderr.trim()}\nCheck that npm can reach its registry, and build again.`,
    });
  }
}

/** @param {string} cache */
function removeAbandoned(cache) {
  for (const name of fs.readdirSync(cache).filter((name) => name.startsWith(PARTIAL_PREFIX))) {
    const found = fs.statSync(join(cache, name), { throwIfNoEntry: false });
    if (found && Date.now() - found.mtimeMs > MAX_INSTALL_AGE_MS) {
      fs.rmSync(join(cache, name), { recursive: true, force: true });
    }
  }
}
