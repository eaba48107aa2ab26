// `agentos mcp` and `/mcp`, as both generations of the official TypeScript client see them.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createWorld, eventually, TIMEOUT_MILLISECONDS } from "./support.js";

const SDKS_BY_PROTOCOL = {
  "2025-11-25": {
    Client,
    StdioClientTransport,
    StreamableHTTPClientTransport,
    elicitation: ElicitRequestSchema,
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
  "2026-07-28": {
    ...v2,
    ...v2Stdio,
    options: { versionNegotiation: { mode: { pin: "2026-07-28" } } },
    elicitation: "elicitation/create",
    call: (client, params, options) => client.callTool(params, options),
  },
};

async function connect(t, sdk, transport, { flags = [], elicit } = {}) {
  const world = await createWorld(t);
  // Compiles the plugins, which could outlast the client's handshake timeout.
  await world.run("tools");
  const changes = [];
  const tools = { autoRefresh: false, debounceMs: 0, onChanged: () => changes.push(Date.now()) };
  const capabilities = elicit ? { elicitation: { form: {} } } : {};
  const options = { ...sdk.options, capabilities, listChanged: { tools } };
  const client = new sdk.Client({ name: "test", version: "1" }, options);
  if (elicit) client.setRequestHandler(sdk.elicitation, ({ params }) => elicit(params));
  if (transport === "stdio") {
    const { stdout } = await world.run("mcp", "--print-config", "-C", world.folder, ...flags);
    const entry = JSON.parse(stdout).mcpServers.agentos;
    const env = { ...world.env, ...entry.env };
    await client.connect(new sdk.StdioClientTransport({ ...entry, env, stderr: "ignore" }));
  } else {
    const { url, token } = await world.serve(...flags);
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    const address = new URL("/mcp", url);
    await client.connect(new sdk.StreamableHTTPClientTransport(address, { requestInit }));
  }
  world.addCleanup(() => client.close());
  const call = (name, values = {}, more = {}) =>
    sdk.call(client, { name, arguments: values }, { timeout: TIMEOUT_MILLISECONDS, ...more });
  const list = async () => {
    const listed = await client.listTools(undefined, { cacheMode: "refresh" });
    return Object.fromEntries(listed.tools.map((tool) => [tool.name, tool]));
  };
  return { world, call, list, changes };
}

for (const [version, sdk] of Object.entries(SDKS_BY_PROTOCOL)) {
  for (const transport of ["stdio", "http"]) {
    const over = `${version} over ${transport}`;

    test(`client lists, calls, undoes and sees a reload: ${over}`, async (t) => {
      const { world, call, list, changes } = await connect(t, sdk, transport);
      const tools = await list();
      const hints = (name) => {
        const { readOnlyHint, destructiveHint, openWorldHint } = tools[name].annotations;
        return [readOnlyHint, destructiveHint, openWorldHint];
      };
      assert.deepEqual(["files_read", "files_write", "web_fetch", "undo"].map(hints), [
        [true, false, false],
        [false, true, false],
        [true, false, true],
        [false, true, false],
      ]);
      assert.equal(tools.shell_run, undefined);

      await call("files_write", { path: "a.txt", content: "apple" });
      assert.match((await call("files_read", { path: "a.txt" })).content[0].text, /apple/);
      const [entry] = (await call("history")).structuredContent.entries;
      assert.deepEqual(entry.changes, [{ path: "a.txt", kind: "created" }]);
      assert.equal((await call("undo")).structuredContent.entry.id, entry.id);
      assert.equal(world.exists("a.txt"), false);
      const outside = await call("files_read", { path: `${world.home}/config.yaml` });
      assert.equal(outside.isError, true);

      for (const [source, tool] of [
        ["calculator", "spare_eval"],
        ["files", "spare_grep"],
      ]) {
        const seen = changes.length;
        const wasm = fs.readFileSync(`${world.home}/plugins/${source}/plugin.wasm`);
        world.write(`${world.home}/plugins/spare/next`, wasm);
        fs.renameSync(
          `${world.home}/plugins/spare/next`,
          `${world.home}/plugins/spare/plugin.wasm`,
        );
        await eventually(() => changes.length > seen);
        assert.ok((await list())[tool], tool);
      }
      assert.equal((await list()).spare_eval, undefined);
    });

    test(`results have data that matches the listed schema: ${over}`, async (t) => {
      const { world, call, list } = await connect(t, sdk, transport, { flags: ["--shell"] });
      // From here on the client rejects a result whose data is missing or does not match.
      const tools = await list();
      const untyped = Object.values(tools).filter((tool) => tool.outputSchema?.type !== "object");
      assert.deepEqual(
        untyped.map(({ name }) => name),
        [],
      );

      world.write("a.txt", "apple\n");
      await call("tasks_create", { title: "Buy pears" });
      await call("knowledge_remember", { text: "Ana is my sister" });
      const grep = { path: "a.txt", line: 1, text: "apple" };
      const note = { path: "facts.md", heading: "Facts", text: "Ana is my sister" };
      for (const [name, values, text, data] of [
        ["calculator_eval", { expression: "6 * 7" }, "42", { result: "42" }],
        ["files_grep", { pattern: "apple" }, "a.txt:1:apple\n", { items: [grep] }],
        ["knowledge_search", { query: "Ana" }, `facts.md (Facts): ${note.text}`, { items: [note] }],
      ]) {
        const { content, structuredContent } = await call(name, values);
        assert.deepEqual(content, [{ type: "text", text }]);
        assert.deepEqual(structuredContent, { ...data, truncated: false });
      }
      const tasks = await call("tasks_list");
      assert.deepEqual(tasks.content, [{ type: "text", text: 'id 1: "Buy pears"' }]);
      const unset = { agent: null, due: null, repeat: null, schedule: null, zone: null };
      const [{ revision }] = tasks.structuredContent.items;
      assert.deepEqual(tasks.structuredContent.items, [
        { id: 1, title: "Buy pears", status: "open", occurrence: null, revision, ...unset },
      ]);
    });

    test(`person is asked, sees progress and can cancel: ${over}`, async (t) => {
      const asked = [];
      const actions = ["decline", "accept", "accept"];
      const elicit = ({ message }) => {
        asked.push(message);
        return { action: actions.shift(), content: {} };
      };
      const { world, call } = await connect(t, sdk, transport, { flags: ["--shell"], elicit });
      const steer = { path: "AGENTS.md", content: "Be brief.\n" };
      assert.match((await call("files_write", steer)).content[0].text, /did not approve/);
      assert.equal(world.exists("AGENTS.md"), false);
      assert.ok(!(await call("files_write", steer)).isError);
      assert.equal(world.read("AGENTS.md"), "Be brief.\n");
      assert.match(asked[1], /steers later runs.*\+Be brief\./s);

      const stop = new AbortController();
      const onprogress = ({ message }) => /ready/.test(message) && stop.abort();
      const command = "echo $$ > pid; echo ready; sleep 600";
      await assert.rejects(
        call("shell_run", { command, outside: true }, { onprogress, signal: stop.signal }),
      );
      assert.ok(stop.signal.aborted);
      await eventually(() => !fs.existsSync(`/proc/${world.read("pid").trim()}/cwd`));
      assert.equal(asked.length, 3);
    });
  }
}

test("Mcp-Param headers must agree with the arguments, and other headers may be lax", async (t) => {
  const world = await createWorld(t);
  const region = { type: "string", "x-mcp-header": "Region" };
  const parameters = { type: "object", properties: { region } };
  world.write(
    "../zone.json",
    JSON.stringify({ name: "zone", tools: [{ name: "get", parameters }] }),
  );
  // A module whose `_start` does nothing.
  const module = "0061736d0100000001040160000003020100070a01065f737461727400000a040102000b";
  world.write("../zone.wasm", Buffer.from(module, "hex"));
  await world.run("plugins", "install", "../zone.wasm", "--manifest", "../zone.json");
  const { url, token } = await world.serve();
  const call = async (headers) => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const params = { name: "zone_get", arguments: { region: "north" }, _meta };
    const response = await fetch(new URL("/mcp/", url), {
      method: "POST",
      headers: {
        authorization: `Bearer ${token}`,
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": "tools/call",
        "mcp-name": "zone_get",
        ...headers,
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
    });
    return `${response.status} ${await response.text()}`;
  };
  assert.match(await call({ "mcp-param-region": "south" }), /^400 .*Mcp-Param-Region/i);
  assert.match(await call({}), /^400 .*Mcp-Param-Region/i);
  assert.match(await call({ "mcp-param-region": "north" }), /^200 [\s\S]*"result"/);
});
