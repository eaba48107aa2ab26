// The client scenarios of the official MCP conformance suite. docs/reference/mcp.md lists the rest.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { ON_LOOPBACK, TIMEOUT_MILLISECONDS } from "./support.js";

const file = (name) => fileURLToPath(import.meta.resolve(name));
const SUITE = file("@modelcontextprotocol/conformance/dist/index.js");
const CLIENT = `${process.execPath} ${file("./conformance-client.js")}`;

const UNSUPPORTED = [
  "auth/client-credentials-jwt",
  "auth/enterprise-managed-authorization",
  "auth/dpop",
  "auth/dpop-nonce",
  "auth/wif-jwt-bearer",
  "sep-2640-client-no-prefetch",
  "sep-2640-client-verify-digest",
  "sep-2640-client-verify-size",
  "sep-2640-client-verify-frontmatter",
];

// The suite needs Node 22.
const suite = (...args) =>
  promisify(execFile)(process.env.NODE_22, [ON_LOOPBACK, SUITE, ...args], { maxBuffer: 1 << 26 });

const listed = [...(await suite("list", "--client")).stdout.matchAll(/- (\S+) \[(.*)\]/g)];

test("suite lists its scenarios, and each exception is one of them", () => {
  assert.equal(listed.filter(([, name]) => UNSUPPORTED.includes(name)).length, UNSUPPORTED.length);
  assert.equal(listed.length, 48);
});

for (const [, scenario, versions] of listed) {
  const skip = UNSUPPORTED.includes(scenario) && "an extension that is not supported";
  const current = versions.split(",").filter((version) => /2025-11-25|2026-07-28/.test(version));
  for (const version of current.length ? current : [undefined]) {
    test(`${scenario} at ${version ?? versions}`, { skip }, async () => {
      const flags = ["--scenario", scenario, "--timeout", String(TIMEOUT_MILLISECONDS)];
      if (version) flags.push("--spec-version", version);
      const { stdout, stderr } = await suite("client", "--command", CLIENT, ...flags).catch(
        (failed) => assert.fail(failed.stdout + failed.stderr),
      );
      assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
    });
  }
}
