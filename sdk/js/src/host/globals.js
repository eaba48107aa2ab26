// Adjusts the engine's globals, before any of the plugin's own code runs.

import { failCurrentCall } from "../component.js";
import { fetch } from "./wasi-fetch.js";

// Top-level code runs once, during the build, and every instance starts from a copy of its memory.
// The engine's generator must stay unseeded in that copy, yet many packages draw a number as they
// load. So until then they get a fixed sequence.
const engineRandom = Math.random;
let isLoading = true;
let seed = 1;

Math.random = () => {
  if (!isLoading) return engineRandom();
  seed = (seed * 48271) % 0x7fffffff;
  return seed / 0x7fffffff;
};
globalThis.fetch = fetch;

// The engine's own carries on, and its exception surfaces later where nothing can catch it.
AbortSignal.prototype.throwIfAborted = function () {
  if (this.aborted) throw this.reason;
};

// An exception in a callback would stop the engine, which knows only the bundle's lines.
for (const name of /** @type {const} */ (["setTimeout", "setInterval", "queueMicrotask"])) {
  const schedule = /** @type {Function} */ (globalThis[name]);
  /** @type {(callback: Function, ...rest: unknown[]) => unknown} */
  const guarded = (callback, ...rest) =>
    schedule(
      (/** @type {unknown[]} */ ...given) => {
        try {
          callback(...given);
        } catch (error) {
          failCurrentCall(error);
        }
      },
      ...rest,
    );
  Object.assign(globalThis, { [name]: guarded });
}

export function finishLoading() {
  isLoading = false;
}
