// Builds a plugin's manifest from its definition.

/** @import { PluginDefinition, PackageMetadata, Shape, ToolOptions } from "./types.js" */
import { outputSchemaOf, schemaOf } from "./argument.js";

/**
 * @param {PluginDefinition} definition
 * @param {PackageMetadata} defaults
 */
export function manifestOf(definition, defaults) {
  const { name, version, description } = { ...defaults, ...definition };
  const { data, cache, knowledge, net, secrets, publish, models, commands, calls } = definition;
  const tools = Object.entries(definition.tools ?? {}).map(([key, it]) =>
    toolManifest(key, it.options),
  );
  const subscriptions = (definition.handlers ?? []).map((handler) => handler.subscription);
  const accesses = [definition.files, ...tools.flatMap(({ paths }) => Object.values(paths))];
  const files = accesses.includes("write") ? "write" : accesses.find(Boolean);
  const timers = subscriptions.some(({ topic }) => topic === "timer");
  const folders = { files, data, cache, knowledge };
  const capabilities = { ...folders, net, secrets, publish, timers, models, commands, calls };
  return { name, version, description, capabilities, tools, subscriptions };
}

/**
 * @param {string} name
 * @param {ToolOptions<Shape>} options
 */
function toolManifest(name, { arguments: shape = {}, returns, ...options }) {
  /** @param {"path" | "readWhen" | "confirm"} option */
  const byArgument = (option) =>
    Object.fromEntries(
      Object.entries(shape).flatMap(([key, { spec }]) =>
        spec[option] ? [[key, spec[option]]] : [],
      ),
    );
  return {
    name,
    ...options,
    parameters: schemaOf(shape),
    output: returns && outputSchemaOf(returns),
    paths: byArgument("path"),
    read_when: byArgument("readWhen"),
    confirm_when: Object.keys(byArgument("confirm")),
  };
}
