// Everything that a plugin may import. The other modules are private and may change.

export * as arg from "./argument-builders.js";
export * as commands from "./commands.js";
export * as context from "./context.js";
export * as events from "./events.js";
export { Failure } from "./failure.js";
export * as files from "./files.js";
export * as models from "./models.js";
export { Media, Output } from "./output.js";
export { on, plugin, tool } from "./plugin.js";
export { service } from "./service.js";
export * as timers from "./timers.js";
export * as tools from "./tools.js";

/** @typedef {import("./types.js").PluginEvent} PluginEvent */
