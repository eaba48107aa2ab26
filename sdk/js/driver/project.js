// Reads what a project's package.json says about the plugin.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure } from "../src/failure.js";

/** @typedef {ReturnType<typeof readProject>} Project */

/** @param {string} given */
export function readProject(given) {
  const file = join(given, "package.json");
  let fields;
  try {
    fields = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    throw new Failure(`cannot read ${file}: ${/** @type {Error} */ (error).message}`);
  }
  const { name, version, description, main } = fields;
  const folder = realpathSync(given);
  if (typeof main !== "string" || !existsSync(resolve(folder, main))) {
    throw new Failure(`"main" in ${file} names no file`, {
      hint: 'Set it to the file that exports the plugin, as in "main": "plugin.js".',
    });
  }
  // A plugin's name is kebab-case, so it has no room for an npm scope.
  const defaults = {
    name: name?.replace(/^@.*\//, "").replace(/[_.]/g, "-"),
    version,
    description,
  };
  return { folder, entry: resolve(folder, main), defaults };
}
