// The host's functions inside the sandbox, with their failures as `Failure`.

/** @import { Json } from "../types.js" */
import * as commands from "agentos:plugin/commands@1.0.0";
import * as events from "agentos:plugin/events@1.0.0";
import * as files from "agentos:plugin/files@1.0.0";
import * as models from "agentos:plugin/models@1.0.0";
import * as timers from "agentos:plugin/timers@1.0.0";
import * as tools from "agentos:plugin/tools@1.0.0";
import { Failure } from "../failure.js";

export { current, log, progress } from "agentos:plugin/context@1.0.0";

/**
 * @template {unknown[]} Given
 * @template Result
 * @param {(...given: Given) => Result} imported
 * @returns {(...given: Given) => Result}
 */
function throwingFailures(imported) {
  return (...given) => {
    try {
      return imported(...given);
    } catch (/** @type {Json} */ error) {
      throw error.payload ? new Failure(error.payload.message, error.payload) : error;
    }
  };
}

export const setExecutable = throwingFailures(files.setExecutable);
export const publish = throwingFailures(events.publish);
export const schedule = throwingFailures(timers.schedule);
export const cancel = throwingFailures(timers.cancel);
export const complete = throwingFailures(models.complete);
export const embed = throwingFailures(models.embed);
export const run = throwingFailures(commands.run);
export const callTool = throwingFailures(tools.call);
export const availableTools = throwingFailures(tools.available);
