// The component's exports: hands each call to the plugin, and turns exceptions into failures.

/** @import { PluginDefinition, LineMap, PackageMetadata } from "./types.js" */
import { Failure } from "./failure.js";
import { manifestOf } from "./manifest.js";
import { contentOf, declaredContentOf } from "./output.js";
import { framesOf } from "./trace.js";

/**
 * Fails the call in progress, for an exception that none of its promises would see.
 * @type {(error: unknown) => void}
 */
export let failCurrentCall = (error) => {
  throw error;
};

/**
 * @param {PluginDefinition} definition
 * @param {PackageMetadata} defaults
 * @param {() => LineMap} lineMap Called only after an exception, so a good call pays nothing.
 */
export function componentOf(definition, defaults, lineMap) {
  const manifest = JSON.stringify(manifestOf(definition, defaults));
  const tools = new Map(Object.entries(definition.tools ?? {}));
  /** @type {{ state: unknown } | undefined} */
  let started;

  async function state() {
    started ??= { state: await definition.start?.() };
    return started.state;
  }

  /** @param {() => Promise<unknown>} work */
  async function toWitResult(work) {
    try {
      const val = await new Promise((resolve, reject) => {
        failCurrentCall = reject;
        work().then(resolve, reject);
      });
      return { tag: "ok", val };
    } catch (error) {
      const failure = failureOf(error, lineMap);
      // The host keeps an instance that returned, but an exception may leave state half changed.
      if (failure.code === "trap") started = undefined;
      return { tag: "err", val: failure };
    }
  }

  const handler = {
    describe: () => manifest,
    /** @type {(name: string, given: string) => Promise<unknown>} */
    callTool: (name, given) =>
      toWitResult(async () => {
        const tool = tools.get(name);
        if (!tool) throw new Failure(`no tool is called ${name}`, { code: "not-found" });
        const result = await tool(JSON.parse(given), definition.start && (await state()));
        return tool.options.returns ? declaredContentOf(result) : contentOf(result);
      }),
    /** @param {string} json */
    onEvent: (json) =>
      toWitResult(async () => {
        const event = JSON.parse(json);
        // The first that matches runs, since that is the one whose effect the host applies.
        const run = definition.handlers?.find((it) => matches(it.subscription.topic, event.topic));
        if (!run) throw new Failure(`no handler takes ${event.topic}`, { code: "not-found" });
        await run(event, await state());
      }),
  };
  const lifecycle = {
    start: () => toWitResult(async () => void (await state())),
    health: () => toWitResult(async () => void (await definition.health?.(await state()))),
    async stop() {
      try {
        if (started) await definition.stop?.(started.state);
      } catch (error) {
        // The contract gives `stop` no way to fail.
        console.error(failureOf(error, lineMap).message);
      }
    },
  };
  return { handler, lifecycle };
}

/**
 * @param {unknown} error
 * @param {() => LineMap} lineMap
 */
function failureOf(error, lineMap) {
  if (error instanceof Failure) return { code: String(error.code), message: error.message };
  if (error instanceof DOMException && error.name === "TimeoutError") {
    return { code: "timeout", message: "the plugin stopped waiting: its own time limit passed" };
  }
  const thrown = isError(error) ? error : undefined;
  const lines = [
    thrown ? String(thrown) : `it threw ${describe(error)}, not an Error, so the line is unknown`,
    ...framesOf(String(thrown?.stack), lineMap()).map((frame) => `at ${frame}`),
    ...(thrown?.cause === undefined ? [] : [`Caused by: ${describe(thrown.cause)}`]),
  ];
  return { code: "trap", message: lines.join("\n  ") };
}

/**
 * Recognises errors from the host's bindings too, whose own globals make `instanceof` miss them.
 * @param {unknown} value
 * @returns {value is Error}
 */
function isError(value) {
  return value instanceof Error || Object.prototype.toString.call(value) === "[object Error]";
}

/** @param {unknown} value */
function describe(value) {
  try {
    return isError(value) ? String(value) : (JSON.stringify(value) ?? String(value));
  } catch {
    return `a value of type ${typeof value}`;
  }
}

/** @type {(pattern: string, topic: string) => boolean} */
function matches(pattern, topic) {
  const literals = pattern.split("*").map((text) => text.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s").test(topic);
}
