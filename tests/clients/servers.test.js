// The reference MCP server, through our client.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import {
  binary,
  createWorld,
  EVERYTHING,
  eventually,
  ON_LOOPBACK,
  TIMEOUT_MILLISECONDS,
} from "./support.js";

const SLOW_TOOL = "everything_trigger-long-running-operation";

/** Returns the config of a server that writes its process id to `pid` in the working folder. */
function stdioConfig(more = {}) {
  const args = ["-c", 'echo $$ > pid; exec "$@"', "sh", process.execPath, EVERYTHING];
  return { mcpServers: { everything: { command: "sh", args, safe: ["*"], ...more } } };
}

/** Starts the server on a free loopback port, in place of a fixed one on every interface. */
async function httpConfig(t) {
  const stdio = ["ignore", "ignore", "ignore", "ipc"];
  const child = spawn(process.execPath, [ON_LOOPBACK, EVERYTHING, "streamableHttp"], { stdio });
  t.after(() => child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  const entry = { type: "http", url: `http://127.0.0.1:${port}/mcp`, safe: ["*"] };
  return { mcpServers: { everything: entry } };
}

/** Connects to one long-running AgentOS, which passes the server's tools on. */
async function connectProxy(world, capabilities = {}) {
  await world.run("call", "calculator_eval", "expression=1");
  const client = new Client({ name: "test", version: "1" }, { capabilities });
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
    const { readOnlyHint, openWorldHint } = echo.annotations;
    assert.deepEqual([readOnlyHint, openWorldHint], [true, false], "the server's own hints");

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

test("prompts, resources and output schemas are passed on, beside the skills", async (t) => {
  const world = await createWorld(t, { config: stdioConfig() });
  world.write(
    ".agents/skills/tidy/SKILL.md",
    "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.",
  );
  world.write(".agents/skills/tidy/a b.txt", "More.");
  const { client, call } = await connectProxy(world);
  await call("everything_echo", { message: "started" });

  const prompts = (await client.listPrompts()).prompts.map((it) => it.name);
  assert.ok(prompts.includes("tidy") && prompts.includes("everything:args-prompt"), prompts.join());
  const text = async (name, values) =>
    (await client.getPrompt({ name, arguments: values })).messages[0].content.text;
  assert.match(await text("everything:args-prompt", { city: "Oslo" }), /Oslo/);
  await assert.rejects(text("everything:args-prompt", {}), /-32602.*`city` is missing/);
  assert.match(await text("tidy", { request: "Now." }), /^Tidy up.*tidy\/a%20b.txt\n\nNow.$/s);

  const read = async (uri) => (await client.readResource({ uri })).contents[0];
  assert.equal((await read("skill://tidy/a%20b.txt")).text, "More.");
  const [own, relayed] = (await client.listResources()).resources;
  assert.match((await read(own.uri)).text, /Tidy up/);
  assert.ok((await read(relayed.uri)).text.length > 100);
  const { resourceTemplates } = await client.listResourceTemplates();
  const blob = resourceTemplates.find((it) => it.uriTemplate.includes("blob")).uriTemplate;
  assert.match(atob((await read(blob.replace(/{.*}/, "7"))).blob), /7/);
  await assert.rejects(read("demo://nothing"), /no resource is at/);

  const { tools } = await client.listTools();
  const weather = tools.find((it) => it.name === "everything_get-structured-content");
  assert.equal(weather.outputSchema.properties.temperature.type, "number");
});

test("server's question reaches our client, and a wrong answer is asked again", async (t) => {
  const world = await createWorld(t, { config: stdioConfig() });
  const { client, call } = await connectProxy(world, { elicitation: {} });
  const asked = [];
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({
    action: "accept",
    content: { name: "Ada", email: asked.push(params.message) === 1 ? "ada" : "ada@example.com" },
  }));
  const result = await call("everything_trigger-elicitation-request");
  assert.match(JSON.stringify(result.content), /ada@example.com/);
  assert.equal(asked.length, 2);
  assert.match(asked[1], /^The MCP server everything asks:.*not sent: `email`/s);
});

test("agent is given the server's instructions, and a prompt that the person starts", async (t) => {
  const requests = [];
  const answer = (request) => requests.push(request) && ["Done."];
  const world = await createWorld(t, { answer, config: stdioConfig() });
  await world.run("run", "/everything:args-prompt New York state=NY");
  const [system, user] = requests[0].messages.map((it) => JSON.stringify(it.content));
  assert.match(system, /<mcp-instructions>.*Everything/);
  assert.match(user, /weather in New York, NY/);
  await world.run("run", "/everything:args-prompt Oslo\n\nPrivate.");
  assert.match(JSON.stringify(requests.at(-1).messages), /weather in Oslo\?/);
  await assert.rejects(world.run("run", "/everything:arg-prompt"), /Did you mean everything:args/);
});

test("server is told of roots only if its entry has them", async (t) => {
  const world = await createWorld(t, { config: stdioConfig({ roots: ["."] }) });
  const { stdout } = await world.run("call", "everything_get-roots-list");
  assert.ok(stdout.includes(`file://${world.folder}`), stdout);
  const without = await createWorld(t, { config: stdioConfig() });
  await assert.rejects(without.run("call", "everything_get-roots-list"), /no tool is called/);
});
