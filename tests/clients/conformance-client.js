// What the MCP conformance suite runs as its client: the real binary, used as a person would use it.

import { createWorld } from "./support.js";

const MAX_LOGINS = 3;
const { env, argv } = process;
const scenario = env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(env.MCP_CONFORMANCE_CONTEXT ?? "{}");

const oauth = { client_id: context.client_id, client_secret: context.client_secret };
if (scenario === "auth/basic-cimd") {
  oauth.client_metadata_url = "https://conformance-test.local/client-metadata.json";
}
if (scenario.startsWith("auth/client-credentials")) oauth.grant = "client_credentials";
const entry = { url: argv.at(-1), oauth, safe: ["*"] };
// These servers take `initialize` too, or mark a client down for trying it. The others refuse it.
if (/^(http-|request-metadata)/.test(scenario)) entry.protocol_version = "2026-07-28";

const cleanups = [];
const test = { after: (cleanup) => cleanups.push(cleanup) };
const world = await createWorld(test, { config: { mcpServers: { it: entry } } });

let logins = 0;
/** Runs a command, and again after each login that it asks for. */
async function run(...args) {
  for (;;) {
    const { stdout, stderr } = await world.run("--json", "--yes", ...args).catch((it) => it);
    console.error(args.join(" "), stdout.slice(0, 500), stderr);
    const asked = /agentos mcp login ([^\n"\\]*)/.exec(stderr + stdout);
    if (!asked || logins++ === MAX_LOGINS)
      return stdout.split("\n").filter(Boolean).map(JSON.parse);
    await world.logIn(...asked[1].replaceAll("'", "").split(" "));
  }
}

function example({ properties = {}, required = [] }) {
  const values = { string: "text", number: 2, integer: 2, boolean: true, object: {}, array: [] };
  return Object.fromEntries(required.map((name) => [name, values[properties[name]?.type]]));
}

try {
  const tools = (await run("tools")).filter(({ name }) => /^it_(?!.*_mcp_resources?$)/.test(name));
  const calls =
    context.toolCalls ??
    tools.map(({ name, parameters }) => ({
      name: name.slice("it_".length),
      arguments: name.endsWith("json_schema_echo")
        ? { schema: tools[0].parameters }
        : example(parameters),
    }));
  for (const call of calls) await run("call", `it_${call.name}`, JSON.stringify(call.arguments));
  if (scenario === "http-standard-headers") {
    for (const { uri } of await run("mcp", "resources"))
      await run("call", "it_read_mcp_resource", `uri=${uri}`);
    for (const { prompt } of await run("mcp", "prompts")) await run("run", `/it:${prompt}`);
  }
} finally {
  for (const cleanup of cleanups) await cleanup();
}
