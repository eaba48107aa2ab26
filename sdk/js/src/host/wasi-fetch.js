// `fetch` over `wasi:http`. The engine's own gives one error for every cause, with no line, so a
// plugin could not tell a refusal from an outage.

/** @import { FutureIncomingResponse, IncomingResponse, ErrorCode } from "wasi:http/types@0.2.12" */
/** @import { Json } from "../types.js" */
import { handle } from "wasi:http/outgoing-handler@0.2.12";
import { Fields, OutgoingBody, OutgoingRequest } from "wasi:http/types@0.2.12";
import { Failure } from "../failure.js";
import { concatBytes, MAX_CHUNK_BYTES } from "./bytes.js";

/** Bounds the delay that polling adds to a slow request, in milliseconds. */
const MAX_POLL_INTERVAL_MS = 10;
const STATUSES_WITHOUT_BODY = [204, 205, 304];
/** The headers that the host sets itself. It refuses a request that has them. */
const HOST_HEADERS = ["connection", "content-length", "host", "keep-alive", "transfer-encoding"];

/** @type {(input: RequestInfo | URL, options?: RequestInit) => Promise<Response>} */
export async function fetch(input, options) {
  const request = new Request(input, options);
  const url = new URL(request.url);
  const outgoing = outgoingRequest(request, url);
  const bytes = new Uint8Array(await request.arrayBuffer());
  request.signal.throwIfAborted();
  const body = outgoing.body();
  try {
    // First, since the host takes no more than a little of a body until it has the request.
    using pending = handle(outgoing, undefined);
    const sendError = sendBody(body, bytes);
    await waitForResponse(pending, request.signal);
    const outcome = pending.get().val;
    // When the host stops reading the body, it is the response that says why.
    if (outcome.tag === "err") throw failureOf(url, outcome.val);
    using incoming = outcome.val;
    if (sendError) throw sendError;
    return Object.defineProperty(readResponse(incoming), "url", { value: request.url });
  } catch (/** @type {Json} */ error) {
    throw error?.payload ? failureOf(url, error.payload) : error;
  }
}

/** @type {(request: Request, url: URL) => OutgoingRequest} */
function outgoingRequest(request, url) {
  if (url.protocol !== "https:" && url.protocol !== "http:") {
    throw new TypeError(`cannot fetch ${url}: give a whole http:// or https:// URL`);
  }
  const fields = new Fields();
  request.headers.forEach((value, name) => {
    if (HOST_HEADERS.includes(name)) return;
    try {
      fields.append(
        name,
        Uint8Array.from(value, (letter) => letter.charCodeAt(0)),
      );
    } catch (cause) {
      throw new TypeError(`the header ${name} cannot be sent as given`, { cause });
    }
  });
  const outgoing = new OutgoingRequest(fields);
  outgoing.setMethod({ tag: "other", val: request.method });
  outgoing.setScheme({ tag: url.protocol === "https:" ? "HTTPS" : "HTTP" });
  outgoing.setAuthority(url.host);
  outgoing.setPathWithQuery(url.pathname + url.search);
  return outgoing;
}

/**
 * @param {OutgoingBody} body
 * @param {Uint8Array} bytes
 * @returns {unknown} The error, if there was one.
 */
function sendBody(body, bytes) {
  try {
    if (bytes.length > 0) write(body, bytes);
  } catch (error) {
    body[Symbol.dispose]();
    return error;
  }
  OutgoingBody.finish(body, undefined);
  return undefined;
}

/** @type {(body: OutgoingBody, bytes: Uint8Array) => void} */
function write(body, bytes) {
  using stream = body.write();
  using writable = stream.subscribe();
  for (let done = 0; done < bytes.length; ) {
    writable.block();
    const chunk = bytes.subarray(done, done + Number(stream.checkWrite()));
    stream.write(chunk);
    done += chunk.length;
  }
  stream.blockingFlush();
}

/**
 * Polls for the response, since the engine's event loop cannot wait on a handle of ours, and
 * blocking would stop timers and other requests.
 * @type {(pending: FutureIncomingResponse, signal: AbortSignal) => Promise<void>}
 */
async function waitForResponse(pending, signal) {
  using arrived = pending.subscribe();
  for (let turn = 0; !arrived.ready(); turn++) {
    await new Promise((resume) => setTimeout(resume, Math.min(turn >> 2, MAX_POLL_INTERVAL_MS)));
    signal.throwIfAborted();
  }
}

/** @param {IncomingResponse} incoming */
function readResponse(incoming) {
  using fields = incoming.headers();
  const headers = new Headers();
  for (const [name, value] of fields.entries()) headers.append(name, String.fromCharCode(...value));
  const status = incoming.status();
  if (STATUSES_WITHOUT_BODY.includes(status)) return new Response(null, { status, headers });
  using body = incoming.consume();
  using stream = body.stream();
  const chunks = [];
  try {
    for (;;) chunks.push(stream.blockingRead(MAX_CHUNK_BYTES));
  } catch (/** @type {Json} */ error) {
    if (error.payload?.tag !== "closed") throw error;
  }
  return new Response(concatBytes(chunks), { status, headers });
}

/**
 * Converts an error code. If the tool passes a refusal on, the host adds the cause and the fix.
 * @type {(url: URL, code: ErrorCode) => Failure}
 */
function failureOf({ host }, { tag, val }) {
  if (tag === "HTTP-request-denied") {
    return new Failure(`the request to ${host} is not allowed`, { code: "denied" });
  }
  if (tag === "HTTP-response-timeout") {
    return new Failure(`${host} did not answer in time`, { code: "timeout" });
  }
  const message = typeof val === "string" ? val : `the request to ${host} failed: ${tag}`;
  return new Failure(message, { code: "unavailable" });
}
