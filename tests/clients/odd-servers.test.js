// One odd thing from an MCP server costs that thing alone, and at once.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { answer } from "./odd-server.js";
import { createWorld } from "./support.js";

const SCRIPT = fileURLToPath(import.meta.resolve("./odd-server.js"));

const stdioEntry = (quirk = "") => ({ command: process.execPath, args: [SCRIPT, "stdio", quirk] });

/** Starts the server at `/mcp/`. `/STATUS` redirects there, and `/away` to another origin. */
async function httpEntry(t, type, path = "/mcp/") {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (request.url === "/away") {
      const location = `http://localhost:${server.address().port}/mcp/?key=hush`;
      return response.writeHead(307, { location }).end();
    }
    if (request.url !== "/mcp/") {
      return response.writeHead(Number(request.url.slice(1)), { location: "/mcp/" }).end();
    }
    response.writeHead(message.id === undefined ? 202 : 200, { "content-type": type });
    let last = "";
    await answer(message, (line) => {
      if (type === "text/event-stream") response.write(`data: ${line}\n\n`);
      else last = line;
    });
    response.end(last);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}${path}` };
}

async function connect(t, entry, more = {}) {
  const config = { mcpServers: { odd: { safe: ["*"], ...entry } } };
  const world = await createWorld(t, { config, ...more });
  world.call = async (tool, ...values) => {
    const { stdout } = await world.run("call", "--json", `odd_${tool}`, ...values).catch((e) => e);
    return JSON.parse(stdout);
  };
  return world;
}

const TRANSPORTS = {
  stdio: () => stdioEntry(),
  json: (t) => httpEntry(t, "application/json"),
  events: (t) => httpEntry(t, "text/event-stream"),
};

for (const [name, entry] of Object.entries(TRANSPORTS)) {
  test(`odd answers over ${name} are read, or fail their own call`, async (t) => {
    const world = await connect(t, await entry(t));
    const text = async (tool) => (await world.call(tool)).text;
    assert.equal(await text("half"), "cut \ufffd");
    assert.equal(await text("both"), 'Found 2.\n{"names":["a","b"]}');
    assert.equal(await text("unknown_piece"), '{"type":"video","url":"v"}\nbare');
    for (const tool of ["wrapped", "loose", "bare", "glued", "stray"])
      assert.equal(await text(tool), "fine");
    assert.equal(await text("nan"), '{"n":null}');
    assert.match(await text("unfinished"), /needs more input, and does not say what/);
    for (const tool of ["cut", "empty", "no_id"]) {
      const { error } = await world.call(tool);
      assert.equal(error.code, "failed");
      assert.match(error.message, tool === "no_id" ? /it is broken/ : /its answer cannot be read/);
    }
  });
}

test("malformed tools and a listing with no end cost no other tool", async (t) => {
  for (const quirk of ["repeats", "endless"]) {
    const { stdout, stderr } = await (await connect(t, stdioEntry(quirk))).run("tools");
    assert.match(stdout, /odd_bare[\s\S]*odd_plain/);
    assert.match(stderr, /left out as malformed: bad \(its inputSchema is not a schema\)/);
    assert.match(stderr, /its list of tools does not end/);
  }
});

test("a server that has no initialize is discovered", async (t) => {
  const world = await connect(t, stdioEntry("modern"));
  assert.equal((await world.call("plain")).text, "fine");
});

test("a redirect is followed within the origin, and named beyond it", async (t) => {
  for (const path of ["/301", "/307", "/308"]) {
    const world = await connect(t, await httpEntry(t, "application/json", path));
    assert.equal((await world.call("plain")).text, "fine");
  }
  const world = await connect(t, await httpEntry(t, "application/json", "/away"));
  const { message } = (await world.call("plain")).error;
  assert.match(message, /redirects to another server, http:\/\/localhost:\d+\/mcp\/\n/);
});

test("progress renews a call's time, up to ten times", async (t) => {
  const world = await connect(t, { ...(await httpEntry(t, "text/event-stream")), call_seconds: 1 });
  assert.equal((await world.call("slow", "steps=25")).text, "fine");
  assert.match((await world.call("slow", "steps=120")).error.message, /reported progress for 10s/);
});

test("run waits for a server that is slow to start, and the model gets text and data", async (t) => {
  const reply = ({ messages, tools }) => {
    const last = messages.at(-1);
    if (last.role === "tool") return [last.content];
    const isOffered = tools.some((tool) => tool.function.name === "odd_both");
    return isOffered ? [{ tool: "odd_both", arguments: {} }] : ["No such tool."];
  };
  const world = await connect(t, stdioEntry("late"), { answer: reply });
  assert.match((await world.run("run", "Find them")).stdout, /Found 2\.[\s\S]*"a", ?"b"/);
});
