/** @import { Failure, ToolResult } from "./types.js" */

import { storedToken } from "./token.js";

export class ApiError extends Error {
  /** @param {Failure} failure @param {number} [status] */
  constructor({ code, message }, status) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/**
 * Sends a GET, or a POST if there is a body.
 * @template Reply
 * @param {string} route What follows `/api/`.
 * @param {object} [body]
 * @returns {Promise<Reply>}
 */
export async function request(route, body) {
  // A header cannot hold every character, and a token that needs encoding is wrong anyway.
  const authorization = `Bearer ${(storedToken() ?? "").replace(/[^!-~]/g, "?")}`;
  const response = await fetch(`/api/${route}`, {
    method: body ? "POST" : "GET",
    headers: { authorization, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch((cause) => {
    throw new Error("The server cannot be reached. Is “agentos serve” running?", { cause });
  });
  const reply = await response.json();
  if (!response.ok) throw new ApiError(reply.error, response.status);
  return reply;
}

/** @param {unknown} error */
export function isWrongToken(error) {
  return error instanceof ApiError && error.status === 401;
}

/**
 * Rejects if the call failed.
 * @template Data
 * @param {string} tool
 * @param {object} args
 * @returns {Promise<{text: string, data: Data}>}
 */
export async function callTool(tool, args) {
  /** @type {ToolResult & {data: Data}} */
  const result = await request("calls", { tool, arguments: args });
  if (result.error) throw new ApiError(result.error);
  return result;
}
