/** @import { Failure, ListPage, ToolPage, ToolResult } from "./types.js" */

import { storedToken } from "./token.js";

const ITEMS_PER_PAGE = 50;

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
  return (await send(`/api/${route}`, body)).json();
}

/**
 * Reads the first page of a list.
 * @template T
 * @param {string} route
 * @param {Record<string, string>} [query]
 * @returns {Promise<ListPage<T>>}
 */
export function requestPage(route, query = {}) {
  const search = new URLSearchParams({ limit: String(ITEMS_PER_PAGE), ...query });
  return readPage(`/api/${route}?${search}`);
}

/** @template T @param {string} path @returns {Promise<ListPage<T>>} */
async function readPage(path) {
  const response = await send(path);
  const next = /<(.*)>; rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
  return { items: await response.json(), next: next ? () => readPage(next) : undefined };
}

/** @param {string} path @param {object} [body] */
async function send(path, body) {
  // A header cannot hold every character, and a token that needs encoding is wrong anyway.
  const authorization = `Bearer ${(storedToken() ?? "").replace(/[^!-~]/g, "?")}`;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { authorization, "content-type": "application/json" },
    body: body instanceof Blob ? body : body && JSON.stringify(body),
  }).catch((cause) => {
    throw new Error("The server cannot be reached. Is “agentos serve” running?", { cause });
  });
  if (!response.ok) throw new ApiError((await response.json()).error, response.status);
  return response;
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
 * @param {{yes?: boolean}} [options]
 * @returns {Promise<{text: string, data: Data}>}
 */
export async function callTool(tool, args, options) {
  /** @type {ToolResult & {data: Data}} */
  const result = await request("calls", { tool, arguments: args, ...options });
  if (result.error) throw new ApiError(result.error);
  return result;
}

/**
 * Calls a tool that returns a list, for its first page.
 * @template T
 * @param {string} tool
 * @param {object} args
 * @returns {Promise<ListPage<T>>}
 */
export async function callToolPage(tool, args) {
  /** @type {{data: ToolPage<T>}} */
  const { data } = await callTool(tool, args);
  return { ...data, next: data.next && (() => callToolPage(tool, { ...args, ...data.next })) };
}
