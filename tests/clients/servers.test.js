// The reference MCP server, through our client.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary, createWorld, eventually, TIMEOUT_MILLISECONDS } from "./support.js";

const EVERYTHING = fileURLToPath(
  import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"),
);
const SLOW_TOOL = "everything_trigger-long-running-operation";

/** Returns the config of a server that writes its process id to `pid` in the working folder. */
function stdioConfig(more = {}) {
  const args = ["-c", 'echo $$ > pid; exec "$@"', "sh", process.execPath, EVERYTHING];
  return { mcpServers: { everything: { command: "sh", args, safe: ["*"], ...more } } };
}

/** Starts the server on a free loopback port, in place of a fixed one on every interface. */
async function httpConfig(t) {
  const loopback = `import { Server } from "node:net";
    const { listen } = Server.prototype;
    Server.prototype.listen = function () {
      return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port));
    };`;
  const preload = `--import=data:text/javascript,${encodeURIComponent(loopback)}`;
  const stdio = ["ignore", "ignore", "ignore", "ipc"];
  const child = spawn(process.execPath, [preload, EVERYTHING, "streamableHttp"], { stdio });
  t.after(() => child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  const entry = { type: "http", url: `http://127.0.0.1:${port}/mcp`, safe: ["*"] };
  return { mcpServers: { everything: entry } };
}

/** Connects to one long-running AgentOS, which passes the server's tools on. */
async function connectProxy(world) {
  await world.run("call", "calculator_eval", "expression=1");
  const client = new Client({ name: "test", version: "1" });
  const { folder: cwd, env } = world;
  const launch = { command: binary, args: ["mcp"], cwd, env, stderr: "ignore" };
  await client.connect(new StdioClientTransport(launch));
  world.addCleanup(() => client.close());
  const call = (name, values = {}, more = {}) =>
    client.callTool({ name, arguments: values }, undefined, {
      timeout: TIMEOUT_MILLISECONDS,
      ...more,
    });
  return { client, call };
}

for (const [transport, configure] of [
  ["stdio", () => stdioConfig()],
  ["http", httpConfig],
]) {
  test(`text, data, images, progress and errors come through over ${transport}`, async (t) => {
    const world = await createWorld(t, { config: await configure(t) });
    const sum = await world.run("call", "everything_get-sum", "a=40", "b=2");
    assert.match(sum.stdout, /is 42/);

    const { client, call } = await connectProxy(world);
    const image = (await call("everything_get-tiny-image")).content[1];
    assert.deepEqual([image.type, image.mimeType], ["image", "image/png"]);
    assert.equal(Buffer.from(image.data, "base64").toString("latin1", 1, 4), "PNG");
    const weather = await call("everything_get-structured-content", { location: "Chicago" });
    assert.equal(typeof weather.structuredContent.temperature, "number");
    const wrong = await call("everything_get-sum", { a: 1 });
    assert.ok(wrong.isError);
    assert.match(wrong.content[0].text, /`b` is missing/);
    const echo = (await client.listTools()).tools.find((it) => it.name === "everything_echo");
    assert.deepEqual(
      [echo.annotations.readOnlyHint, echo.annotations.openWorldHint],
      [false, true],
    );

    const stop = new AbortController();
    const options = { onprogress: () => stop.abort(), signal: stop.signal };
    await assert.rejects(call(SLOW_TOOL, { duration: 600, steps: 6000 }, options));
    assert.ok(stop.signal.aborted);
  });
}

test("server gets its entry's variables and none of our keys", async (t) => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is for agentos to fill in.
  const world = await createWorld(t, { config: stdioConfig({ env: { GIVEN: "${MINE}!" } }) });
  Object.assign(world.env, { MINE: "hello", OPENAI_API_KEY: "not-for-servers" });
  const variables = JSON.parse((await world.run("call", "everything_get-env")).stdout);
  assert.deepEqual([variables.GIVEN, variables.OPENAI_API_KEY], ["hello!", undefined]);
  assert.equal(fs.existsSync(`/proc/${world.read("pid").trim()}/cwd`), false);
});

test("server that dies or hangs is restarted, and holds up no other call", async (t) => {
  const world = await createWorld(t, { config: stdioConfig({ call_seconds: 8 }) });
  const { call } = await connectProxy(world);
  const echoes = async () => !(await call("everything_echo", { message: "hi" })).isError;
  const pid = () => Number(world.read("pid"));
  await eventually(echoes);

  const first = pid();
  const onprogress = () => pid() === first && process.kill(first, "SIGKILL");
  const lost = await call(SLOW_TOOL, { duration: 600, steps: 600 }, { onprogress });
  assert.match(lost.content[0].text, /may or may not have taken effect/);
  await eventually(echoes);

  const second = pid();
  process.kill(second, "SIGSTOP");
  const order = [];
  const hung = Array.from({ length: 6 }, () =>
    call("everything_echo", { message: "hi" }).finally(() => order.push("echo")),
  );
  await call("calculator_eval", { expression: "1 + 1" }).finally(() => order.push("sum"));
  // Any five of them have a slot from the start. The other is cut off by the restart.
  const texts = (await Promise.all(hung)).map((it) => it.content[0].text);
  assert.ok(texts.filter((text) => /no answer in 8s/.test(text)).length >= 5, texts.join("\n"));
  assert.equal(order[0], "sum");
  await eventually(echoes);
  assert.equal(new Set([first, second, pid()]).size, 3);
  assert.equal(fs.existsSync(`/proc/${second}/cwd`), false);
});
