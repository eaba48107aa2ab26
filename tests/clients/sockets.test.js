// `agentos serve`, as socket.io-client sees it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { io } from "socket.io-client";
import { createWorld, eventually, lastUserMessage } from "./support.js";

function open(world, { url, token }, options = {}) {
  const defaults = { auth: { token }, transports: ["websocket"], forceNew: true };
  const socket = io(url, { ...defaults, reconnection: false, timeout: 120_000, ...options });
  world.addCleanup(() => socket.close());
  const events = [];
  socket.on("event", (event) => events.push(event));
  const eventsOf = (topic) => events.filter((event) => event.topic === topic);
  return {
    socket,
    events,
    eventsOf,
    ask: (name, fields) => socket.emitWithAck(name, fields),
    text: () => eventsOf("model.text").reduce((text, { payload }) => text + payload.text, ""),
    until: (topic, count = 1) => eventually(() => eventsOf(topic)[count - 1]),
  };
}

async function inNewThread(client) {
  const { id: thread } = await client.ask("create", {});
  await client.ask("join", { thread });
  return thread;
}

/** Returns a reply that stops after its first word until `release` is called. */
function heldReply() {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  async function* answer() {
    yield "one ";
    await released;
    yield* ["two ", "three"];
  }
  return { answer, release };
}

for (const transport of ["websocket", "polling"]) {
  test(`client holds a conversation and approves a diff over ${transport}`, async (t) => {
    const write = { tool: "files_write", arguments: { path: "a.txt", content: "apple\n" } };
    const answer = (request) =>
      lastUserMessage(request).endsWith("Write it") && request.messages.at(-1).role === "user"
        ? [write]
        : ["You ", `sent ${request.messages.filter(({ role }) => role === "user").length}.`];
    const world = await createWorld(t, { answer });
    const client = open(world, await world.serve(), { transports: [transport] });
    const thread = await inNewThread(client);

    const { turn } = await client.ask("send", { thread, text: "Write it", interactive: true });
    const { id: question, payload } = await client.until("tool.approval_requested");
    assert.match(payload.changes[0].diff, /^\+apple$/m);
    assert.equal(world.exists("a.txt"), false);
    assert.deepEqual(await client.ask("answer", { thread, question, decision: "once" }), {});
    const again = await client.ask("answer", { thread, question, decision: "deny" });
    assert.equal(again.error.code, "not-found");
    const ended = await client.until("turn.ended");
    assert.deepEqual([ended.turn, ended.payload.ok, world.read("a.txt")], [turn, true, "apple\n"]);
    await world.run("undo", String(ended.payload.undo));
    assert.equal(world.exists("a.txt"), false);

    await client.ask("send", { thread, text: "And?" });
    assert.equal((await client.until("turn.ended", 2)).payload.undo, null);
    assert.equal(client.text(), "You sent 1.You sent 2.");
  });
}

test("client catches up after a reconnect, and starts over after a restart", async (t) => {
  const { answer, release } = heldReply();
  const world = await createWorld(t, { answer });
  const server = await world.serve();
  const first = open(world, server);
  const thread = await inNewThread(first);
  await first.ask("send", { thread, text: "Count" });
  await first.until("model.text");
  first.socket.close();

  const newcomer = open(world, server);
  const { lines } = await newcomer.ask("join", { thread });
  assert.ok(lines.every(({ type }) => type === "thread"));
  release();
  const { cursor } = await newcomer.until("turn.ended");
  const returned = open(world, server);
  const after = first.events.at(-1).cursor;
  assert.deepEqual(await returned.ask("join", { thread, after }), { cursor: after });
  await returned.until("turn.ended");
  assert.deepEqual([...first.events, ...returned.events], newcomer.events);
  assert.equal(newcomer.text(), "one two three");

  await server.stop();
  const later = await open(world, await world.serve()).ask("join", { thread, after: cursor });
  const reply = later.lines.findLast(({ type }) => type === "message");
  assert.deepEqual(reply.parts, [{ type: "text", text: "one two three" }]);
});

test("cancel and SIGTERM each end a turn cleanly", async (t) => {
  const world = await createWorld(t, heldReply());
  const server = await world.serve();
  const client = open(world, server);
  const thread = await inNewThread(client);
  await client.ask("send", { thread, text: "First" });
  await client.until("model.text");
  await client.ask("cancel", { thread });
  assert.equal((await client.until("turn.ended")).payload.error.code, "cancelled");

  await client.ask("send", { thread, text: "Second" });
  await client.until("model.text", 2);
  assert.equal(await server.stop(), 0);
  assert.match((await world.run("thread", "show", thread)).stdout, /First.*Second/s);
});

test("bad client is refused with the cause, and the server goes on", async (t) => {
  const world = await createWorld(t);
  const server = await world.serve();
  const refusal = async (options) =>
    (await once(open(world, server, options).socket, "connect_error"))[0];
  assert.match((await refusal({ auth: {} })).message, /there is no token/);
  assert.match((await refusal({ auth: { token: "guess" } })).message, /token is wrong/);
  const extraHeaders = { origin: "http://example.test" };
  assert.match((await refusal({ extraHeaders })).description.message, /403/);

  const client = open(world, server);
  const thread = await inNewThread(client);
  for (const [name, fields, cause] of [
    ["send", "hello", /must be an object/],
    ["send", { thread }, /missing field `text`/],
    ["send", { thread, text: "x", modle: "y" }, /unknown field `modle`/],
    ["send", { thread, text: "x".repeat(9 << 20) }, /over the limit of 8 MiB/],
    ["send", { thread, text: "x", agent: "nobody" }, /nobody/],
    ["join", { thread: "../secrets" }, /not a valid thread id/],
    ["join", { thread: "missing" }, /missing/],
    ["shout", {}, /no request "shout"/],
  ]) {
    assert.match((await client.ask(name, fields)).error.message, cause);
  }
  await client.ask("send", { thread, text: "Still there?" });
  assert.equal((await client.until("turn.ended")).payload.text, "Hello.");
});

test("200 clients at once lose no message", async (t) => {
  const answer = (request) => ["Got ", lastUserMessage(request).split("\n").at(-1), ";"];
  const world = await createWorld(t, { answer });
  // This is about the server, and the plugins' work after each turn would be most of the time.
  for (const plugin of ["tasks", "knowledge"]) await world.run("plugins", "disable", plugin);
  world.write(`${world.home}/agents/assistant.yaml`, "instructions: Echo.\ntools: [calculator]");
  const server = await world.serve();
  const clients = Array.from({ length: 200 }, () => open(world, server));

  await Promise.all(
    clients.map(async (client, number) => {
      const thread = await inNewThread(client);
      await Promise.all(
        ["a", "b"].map((word) => client.ask("send", { thread, text: `${number}${word}` })),
      );
      await client.until("turn.ended", 2);
      assert.equal(client.text(), `Got ${number}a;Got ${number}b;`);
      await client.ask("leave", { thread });
      client.events.length = 0;
    }),
  );

  const { id: thread } = await clients[0].ask("create", {});
  await Promise.all(clients.map((client) => client.ask("join", { thread })));
  const senders = clients.filter((_, number) => number % 10 === 0);
  await Promise.all(senders.map((it, number) => it.ask("send", { thread, text: `${number}` })));
  await Promise.all(clients.map((client) => client.until("turn.ended", senders.length)));
  assert.equal(new Set(clients[0].text().match(/\d+/g)).size, senders.length);
  for (const client of clients) assert.deepEqual(client.events, clients[0].events);
});

test("stalled client holds up no other, and then gets all that it missed", async (t) => {
  // Far more than the buffers of the server and the kernel hold together.
  const pieces = Array.from({ length: 30_000 }, (_, number) => `${number} `.padEnd(120, "x"));
  const world = await createWorld(t, { answer: () => pieces });
  const server = await world.serve();
  const stalled = open(world, server);
  const healthy = open(world, server);
  const thread = await inNewThread(healthy);
  await stalled.ask("join", { thread });
  const wire = stalled.socket.io.engine.transport.ws;
  wire.pause();

  await healthy.ask("send", { thread, text: "Talk" });
  assert.equal((await healthy.until("turn.ended")).payload.error, undefined);
  assert.equal(stalled.events.length, 0);
  // Its acknowledgement has to wait for room too.
  const created = stalled.ask("create", {});
  wire.resume();
  await stalled.until("turn.ended");
  assert.ok((await created).id);
  assert.ok(healthy.text() === pieces.join("") && stalled.text() === healthy.text());
});
