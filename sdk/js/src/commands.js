import * as host from "#host";
import { toBytes } from "./output.js";

/**
 * Runs a native program, with no shell. A status other than 0 is not an error.
 * @param {string[]} argv
 * @param {object} [options]
 * @param {string} [options.folder]
 * @param {string | Uint8Array} [options.stdin]
 * @param {number} [options.timeoutSeconds]
 * @param {boolean} [options.stream] Shows the user its output as it comes.
 * @param {boolean} [options.confined] Runs it in a sandbox, where its changes are the call's.
 * @returns {{ status: number, stdout: string, stderr: string, stdoutBytes: Uint8Array }}
 */
export function run(argv, { folder, stdin = "", timeoutSeconds, stream, confined } = {}) {
  const options = { folder, timeout_seconds: timeoutSeconds, stream, confined };
  const request = JSON.stringify({ argv, ...options });
  const { status, stdout, stderr } = host.run(request, toBytes(stdin));
  /** @param {Uint8Array} bytes */
  const text = (bytes) => new TextDecoder().decode(bytes);
  return { status, stdout: text(stdout), stderr: text(stderr), stdoutBytes: stdout };
}
