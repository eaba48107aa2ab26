// Changes that the person makes to tasks and notes, by calling their tools.

import { ApiError, callTool } from "./api.js";
import { refreshFollowers } from "./followers.js";

const STALE_CODES = ["conflict", "not-found"];

/**
 * Returns the tool's data. The lists are read again even after a failure, which may mean that they
 * were out of date.
 * @template Data
 * @param {"task" | "note"} noun
 * @param {string} tool
 * @param {object} args
 * @param {{yes?: boolean}} [options]
 * @returns {Promise<Data>}
 */
export async function change(noun, tool, args, options) {
  try {
    /** @type {{data: Data}} */
    const { data } = await callTool(tool, args, options);
    return data;
  } catch (cause) {
    if (cause instanceof ApiError && cause.code === "ambiguous") {
      throw new Error(`That ${noun} has copies. Clear the search, and choose one by its line.`, {
        cause,
      });
    }
    if (!(cause instanceof ApiError && STALE_CODES.includes(cause.code))) throw cause;
    const problem = `That ${noun} was changed or deleted elsewhere, so nothing was done.`;
    throw new Error(`${problem} The list now shows how it stands.`, { cause });
  } finally {
    refreshFollowers([noun === "task" ? "history" : "notes"]);
  }
}
