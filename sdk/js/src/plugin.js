// Declares tools, handlers and the plugin that holds them.

/** @import { Effect, Handler, Json, Plugin, PluginEvent } from "./types.js" */
/** @import { Shape, Tool, ToolFunction, ToolOptions } from "./types.js" */
import { Argument, schemaOf, withDefaults } from "./argument.js";

const TOOL_KEYS = [
  "description",
  "effect",
  "category",
  "confirm",
  "context",
  "arguments",
  "returns",
];
const CHOICES = {
  effect: ["read", "write", "external"],
  category: ["general", "network", "destructive"],
  files: ["read", "write"],
};
const FOLDER_KEYS = ["files", "data", "cache", "knowledge"];
const CAPABILITY_KEYS = [
  ...FOLDER_KEYS,
  "net",
  "secrets",
  "publish",
  "models",
  "commands",
  "calls",
];
const PLUGIN_KEYS = ["name", "version", "description", "tools", "handlers", ...CAPABILITY_KEYS];

/**
 * Makes a tool, which a test can still call as a plain function.
 * @template {Shape} [Of={}]
 * @template [State=unknown]
 * @template [Result=unknown]
 * @template [Data=unknown]
 * @param {ToolOptions<Of, Data>} options
 * @param {ToolFunction<Of, State, Result, Data>} run
 * @returns {Tool<Of, State, Result>}
 */
export function tool(options, run) {
  if (typeof run !== "function") throw new TypeError("tool takes its options and then a function");
  refuseUnknown("a tool", options, TOOL_KEYS);
  const shape = options.arguments ?? {};
  // Now, so that a mistake is reported at the tool's own line.
  schemaOf(shape);
  if (options.returns !== undefined) checkReturns(options.returns);
  if (options.context) checkContextTool(options.effect, shape);
  /** @type {(given: Json, state?: Json) => Result} */
  const call = (given, state) => run(withDefaults(shape, given ?? {}), state);
  return Object.assign(call, { options });
}

/**
 * Makes a handler for `timer`, or for a topic in which `*` stands for any text.
 * @template [State=unknown]
 * @template [Result=unknown]
 * @param {string | { topic: string, effect?: Effect }} subscription
 * @param {(event: PluginEvent, state: State) => Result} run
 * @returns {Handler<State, Result>}
 */
export function on(subscription, run) {
  if (typeof run !== "function") throw new TypeError("on takes a topic and then a function");
  const options = typeof subscription === "string" ? { topic: subscription } : subscription;
  refuseUnknown("a handler", options, ["topic", "effect"]);
  /** @type {(event: PluginEvent, state?: Json) => Result} */
  const call = (event, state) => run(event, state);
  const { topic, effect = "write" } = options;
  return Object.assign(call, { subscription: { topic, effect } });
}

/**
 * Makes a plugin that gets a fresh instance for each call. Export it as the default.
 * @param {Plugin} definition
 */
export function plugin(definition) {
  checkDefinition("a plugin", definition, []);
  return definition;
}

/**
 * @param {string} what
 * @param {Plugin<Json>} definition
 * @param {string[]} moreKeys
 */
export function checkDefinition(what, definition, moreKeys) {
  refuseUnknown(what, definition, [...PLUGIN_KEYS, ...moreKeys]);
  if (Array.isArray(definition.tools)) {
    throw new TypeError("tools is an object whose keys name them, as in tools: { echo }");
  }
  for (const [name, candidate] of Object.entries(definition.tools ?? {})) {
    if (!candidate?.options) throw new TypeError(`wrap ${name} in tool({ ... }, ${name})`);
  }
  const { handlers = [] } = definition;
  if (!Array.isArray(handlers) || !handlers.every((handler) => handler?.subscription)) {
    throw new TypeError("handlers is a list of what on(topic, function) returns");
  }
}

/** @param {unknown} returns */
function checkReturns(returns) {
  if (!(returns instanceof Argument)) {
    throw new TypeError("returns needs a description such as arg.object({ words: arg.integer() })");
  }
  if (returns.spec.optional) {
    throw new TypeError("a tool with returns always gives data: use nullable(), and return null");
  }
}

/**
 * @param {Effect | undefined} effect
 * @param {Shape} shape
 */
function checkContextTool(effect, { message, ...others }) {
  if (effect !== "read") throw new TypeError('a context tool changes nothing: add effect: "read"');
  if (!message || Object.values(others).some(({ spec }) => !spec.optional)) {
    throw new TypeError("a context tool is given just one argument, message: arg.string()");
  }
}

/**
 * Refuses unknown options, since a misspelt `confirm` or `effect` would weaken a tool unnoticed.
 * @param {string} what
 * @param {Record<string, Json>} options
 * @param {string[]} known
 */
function refuseUnknown(what, options, known) {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`${what} has no option ${unknown}. It has: ${known.join(", ")}`);
  // The host would refuse these too, but only at install, and with no line.
  for (const [key, choices] of Object.entries(CHOICES)) {
    const value = options[key];
    if (value !== undefined && !choices.includes(value)) {
      throw new TypeError(`${key} cannot be ${value}. It can be: ${choices.join(", ")}`);
    }
  }
}
