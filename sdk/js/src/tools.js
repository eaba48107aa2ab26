// Other plugins' tools, called inside this call's transaction. Ask for them with `calls`.

/** @import { Json } from "./types.js" */
import * as host from "#host";

/**
 * Calls a tool, and throws its `Failure` if it fails. A dry run has `skipped` one that acts outside.
 * @param {string} name
 * @param {Record<string, unknown>} [given]
 * @returns {{ text: string, data: Json, skipped: boolean }}
 */
export function call(name, given = {}) {
  return JSON.parse(host.callTool(name, JSON.stringify(given)));
}

/**
 * Gives the tools that this call may call. `parameters` and `output` are JSON Schemas.
 * @returns {{ name: string, description: string, parameters: Json, output?: Json, effect: string }[]}
 */
export function available() {
  return JSON.parse(host.availableTools());
}
