// `agentos acp` with the protocol's official client.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { Readable, Writable } from "node:stream";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";

import { binary, createWorld, eventually, lastUserMessage } from "./support.js";

const packageFile = (name) => fileURLToPath(new URL(`../node_modules/${name}`, import.meta.url));
const schema = JSON.parse(
  fs.readFileSync(packageFile("@agentclientprotocol/sdk/schema/v1/schema.json")),
);
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");

/** The schema's name for the parameters of each method that the agent calls. */
const PARAMETERS = {
  "session/update": "SessionNotification",
  "session/request_permission": "RequestPermissionRequest",
  "$/cancel_request": "CancelRequestNotification",
};

/** The client passes over a line or a field that it cannot read, so the lines are checked too. */
function assertOnlyProtocol(output) {
  for (const line of output.trimEnd().split("\n")) {
    const { jsonrpc, method, params } = JSON.parse(line);
    assert.equal(jsonrpc, "2.0");
    if (method) assert.ok(ajv.validate(`acp#/$defs/${PARAMETERS[method]}`, params), line);
  }
}

/** Starts the agent from its own printed entry, as an editor would. */
async function startEditor(world, onPermission) {
  const printed = await world.run("acp", "--print-config");
  const { command, args, env } = JSON.parse(printed.stdout).agent_servers.AgentOS;
  assert.equal(command, fs.realpathSync(binary));
  const options = { cwd: "/", env: { ...world.env, ...env }, stdio: ["pipe", "pipe", "inherit"] };
  const child = spawn(command, args, options);
  const closed = once(child, "close");
  world.addCleanup(() => child.kill() && closed);
  const output = [];
  const updates = [];
  const input = Readable.toWeb(child.stdout);
  child.stdout.on("data", (bytes) => output.push(bytes));
  const { agent } = acp
    .client({ name: "test" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", onPermission)
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), input));
  const hello = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
  assert.equal(hello.agentCapabilities.loadSession, true);
  return {
    agent,
    updates,
    prompt: (sessionId, text) =>
      agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    async leave() {
      child.stdin.end();
      assert.deepEqual(await closed, [0, null]);
      assertOnlyProtocol(Buffer.concat(output).toString());
    },
  };
}

const select = ({ options }, kind) => ({
  outcome: { outcome: "selected", optionId: options.find((it) => it.kind === kind).optionId },
});
const textOf = (updates, kind) =>
  updates.filter((it) => it.sessionUpdate === kind).map((it) => it.content.text);
const diffsIn = (call) => [call.content ?? []].flat().filter((it) => it.type === "diff");

/** Makes the call that the message names, and then answers. */
const calling = (calls) => (request) =>
  request.messages.at(-1).role === "tool" ? ["It is ", "done."] : [calls[lastUserMessage(request)]];

test("an edit, a permission, a cancel, and the session loaded again", async (t) => {
  const edit = (old, text) => ({
    tool: "files_edit",
    arguments: { path: "a.txt", old, new: text },
  });
  const calls = {
    Edit: edit("one", "two"),
    Ask: edit("two", "three"),
    Stop: edit("three", "four"),
  };
  const world = await createWorld(t, { answer: calling(calls) });
  world.write("a.txt", "top\none\n");
  const diff = (old, text) => ({
    type: "diff",
    path: path.join(world.folder, "a.txt"),
    oldText: `top\n${old}\n`,
    newText: `top\n${text}\n`,
  });
  const questions = [];
  const editor = await startEditor(world, async ({ params, signal }) => {
    questions.push({ params, signal });
    if (questions.length === 1) return select(params, "allow_once");
    await once(signal, "abort");
    return { outcome: { outcome: "cancelled" } };
  });
  const place = { cwd: world.folder, mcpServers: [] };
  const { sessionId } = await editor.agent.request("session/new", place);

  assert.deepEqual(await editor.prompt(sessionId, "Edit"), { stopReason: "end_turn" });
  assert.deepEqual(editor.updates.flatMap(diffsIn), [diff("one", "two")]);
  assert.deepEqual(textOf(editor.updates, "agent_message_chunk"), ["It is ", "done."]);
  assert.ok(editor.updates[0].availableCommands.some(({ name }) => name === "undo"));

  await editor.agent.request("session/set_mode", { sessionId, modeId: "review" });
  await editor.prompt(sessionId, "Ask");
  assert.deepEqual(diffsIn(questions[0].params.toolCall), [diff("two", "three")]);

  const stopped = editor.prompt(sessionId, "Stop");
  await eventually(() => questions.length === 2);
  await editor.agent.notify("session/cancel", { sessionId });
  assert.deepEqual(await stopped, { stopReason: "cancelled" });
  assert.ok(questions[1].signal.aborted);
  assert.equal(world.read("a.txt"), "top\nthree\n");
  await editor.leave();

  const later = await startEditor(world, () => assert.fail("a settled question was asked again"));
  const { sessions } = await later.agent.request("session/list", { cwd: world.folder });
  assert.deepEqual(
    sessions.map((it) => [it.sessionId, it.title]),
    [[sessionId, "Edit"]],
  );
  const { modes } = await later.agent.request("session/load", { sessionId, ...place });
  assert.equal(modes.currentModeId, "review");
  assert.deepEqual(textOf(later.updates, "user_message_chunk"), ["Edit", "Ask", "Stop"]);
  const ends = later.updates.filter((it) => it.sessionUpdate === "tool_call_update");
  assert.deepEqual(
    ends.map((it) => it.status),
    ["completed", "completed", "failed"],
  );
  await later.prompt(sessionId, "/undo");
  assert.deepEqual(later.updates.flatMap(diffsIn), [diff("three", "two")]);
  assert.equal(world.read("a.txt"), "top\ntwo\n");
  await later.leave();
});

test("the editor's servers answer, on stdio and over HTTP", async (t) => {
  const calls = {
    Echo: { tool: "everything_echo", arguments: { message: "hello" } },
    Add: { tool: "remote_calculator_eval", arguments: { expression: "6*7" } },
  };
  const world = await createWorld(t, { answer: calling(calls) });
  const { url, token } = await (await createWorld(t)).serve("--plugin", "calculator");
  const script = packageFile("@modelcontextprotocol/server-everything/dist/index.js");
  const headers = [{ name: "Authorization", value: `Bearer ${token}` }];
  const mcpServers = [
    { name: "everything", command: process.execPath, args: [script], env: [] },
    { type: "http", name: "remote", url: new URL("/mcp", url).href, headers },
  ];
  const editor = await startEditor(world, ({ params }) => select(params, "allow_once"));
  const { sessionId } = await editor.agent.request("session/new", {
    cwd: world.folder,
    mcpServers,
  });
  await editor.prompt(sessionId, "Echo");
  await editor.prompt(sessionId, "Add");
  const results = editor.updates.filter((it) => it.status === "completed");
  assert.match(results[0].content[0].content.text, /Echo: hello/);
  assert.match(results[1].content[0].content.text, /42/);
  await editor.leave();
});
