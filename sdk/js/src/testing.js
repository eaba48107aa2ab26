// A stand-in for the host, for tests that run in Node.

/** @import { Context, PluginEvent } from "./types.js" */
import { resetHost, takeAnswer } from "./host/node.js";
import { removePrivateFolders } from "./host/node-filesystem.js";
import { toBytes } from "./output.js";

const MODEL = "test/model";

/**
 * Starts afresh, with empty `/.agentos` folders, and replaces `fetch`. Nothing then reaches a
 * network, a model or a program: a request takes the next queued answer, or fails as `unavailable`.
 * `context` replaces keys of `context.current()`.
 * @param {{ settings?: Record<string, unknown>, context?: Partial<Context> }} [options]
 */
export function standIn({ settings = {}, context = {} } = {}) {
  const { answers, published, timers, logs, commands, calls } = resetHost({ settings, ...context });
  removePrivateFolders();
  /** @type {Request[]} */
  const requests = [];
  globalThis.fetch = async (input, options) => {
    requests.push(new Request(input, options));
    return takeAnswer(answers.responses, "queueResponse");
  };
  return {
    requests,
    commands,
    calls,
    published,
    timers,
    logs,
    /**
     * @param {number} status
     * @param {unknown} [body] Text and bytes are sent as they are, and anything else as JSON.
     */
    queueResponse(status, body) {
      const isRaw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
      const raw = /** @type {BodyInit | undefined} */ (body);
      answers.responses.push(
        isRaw ? new Response(raw, { status }) : Response.json(body, { status }),
      );
    },
    /** @param {string} text */
    queueCompletion(text) {
      answers.completions.push({ text, model: MODEL });
    },
    /** @param {number[][]} vectors */
    queueEmbeddings(vectors) {
      answers.embeddings.push({ vectors, model: MODEL });
    },
    /** @param {string} text @param {unknown} [data] */
    queueToolResult(text, data = null) {
      answers.toolResults.push({ text, data, skipped: false });
    },
    /** @param {number} status */
    queueOutput(status, stdout = "", stderr = "") {
      answers.outputs.push({ status, stdout: toBytes(stdout), stderr: toBytes(stderr) });
    },
  };
}

/**
 * Makes an event to give a handler.
 * @param {string} topic
 * @param {unknown} [payload]
 * @returns {PluginEvent}
 */
export function event(topic, payload = null) {
  const source = ["timer", "service.started"].includes(topic) ? "_host" : "_user";
  return { id: crypto.randomUUID(), topic, source, time: new Date().toISOString(), payload };
}
