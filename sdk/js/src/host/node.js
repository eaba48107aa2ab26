// The host's functions outside the sandbox: they record, and give queued answers.

import { Failure } from "../failure.js";

/** @typedef {{ status: number, stdout: Uint8Array, stderr: Uint8Array }} CommandOutput */

/** @param {Record<string, unknown>} context */
const newHostState = (context) => ({
  context,
  commands: /** @type {Record<string, unknown>[]} */ ([]),
  calls: /** @type {{ name: string, arguments: unknown }[]} */ ([]),
  published: /** @type {{ topic: string, payload: unknown }[]} */ ([]),
  timers: /** @type {Map<string, Date>} */ (new Map()),
  logs: /** @type {{ level: string, message: string }[]} */ ([]),
  answers: {
    responses: /** @type {Response[]} */ ([]),
    completions: /** @type {object[]} */ ([]),
    embeddings: /** @type {object[]} */ ([]),
    toolResults: /** @type {object[]} */ ([]),
    outputs: /** @type {CommandOutput[]} */ ([]),
  },
});

let host = newHostState({});

/** @param {Record<string, unknown>} context */
export function resetHost(context) {
  host = newHostState(context);
  return host;
}

/**
 * @template Answer
 * @param {Answer[]} queue
 * @param {string} method
 */
export function takeAnswer(queue, method) {
  const answer = queue.shift();
  if (answer) return answer;
  const hint = `Queue one first: standIn().${method}(...), from "#agentos/testing".`;
  throw new Failure("the test has no answer for this request", { code: "unavailable", hint });
}

export function current() {
  const defaults = {
    workspace: "default",
    thread: null,
    agent: null,
    speaker: null,
    time_zone: "UTC",
    folders: [],
  };
  return JSON.stringify({ ...defaults, settings: {}, timers_fire: true, ...host.context });
}

/** @type {(level: string, message: string) => void} */
export const log = (level, message) => void host.logs.push({ level, message });

/** @type {(done: bigint, total: bigint | undefined, message: string) => void} */
export const progress = (done, total, message) =>
  log("progress", `${done}/${total ?? "?"} ${message}`.trim());

/** @type {(topic: string, payload: string) => void} */
export const publish = (topic, payload) =>
  void host.published.push({ topic, payload: JSON.parse(payload) });

/** @type {(id: string, due: bigint) => void} */
export const schedule = (id, due) => void host.timers.set(id, new Date(Number(due)));

/** @type {(id: string) => void} */
export const cancel = (id) => void host.timers.delete(id);

/** @type {(request: string) => string} */
export const complete = () =>
  JSON.stringify(takeAnswer(host.answers.completions, "queueCompletion"));

/** @type {(request: string) => string} */
export const embed = () => JSON.stringify(takeAnswer(host.answers.embeddings, "queueEmbeddings"));

/** @type {(request: string, stdin: Uint8Array) => CommandOutput} */
export function run(request) {
  host.commands.push(JSON.parse(request));
  return takeAnswer(host.answers.outputs, "queueOutput");
}

/** @type {(name: string, given: string) => string} */
export function callTool(name, given) {
  host.calls.push({ name, arguments: JSON.parse(given) });
  return JSON.stringify(takeAnswer(host.answers.toolResults, "queueToolResult"));
}

export const availableTools = () => "[]";
