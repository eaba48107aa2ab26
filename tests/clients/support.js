// What every test starts from: a fresh home, a working folder and a scripted model.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const binary = process.env.AGENTOS_BINARY;

/** Waits are long enough to compile the bundled plugins on a busy machine. */
export const TIMEOUT_MILLISECONDS = 180_000;

/** The reference MCP server. */
export const EVERYTHING = fileURLToPath(
  import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"),
);

/** A flag for Node that keeps a server on loopback. */
export const ON_LOOPBACK = `--import=${import.meta.resolve("./loopback.js")}`;

export const lastUserMessage = ({ messages }) => {
  const { content } = messages.findLast(({ role }) => role === "user");
  return (Array.isArray(content) ? content.find((it) => it.text).text : content).split(
    "\n\n<time>",
  )[0];
};

export async function eventually(condition) {
  const deadline = Date.now() + TIMEOUT_MILLISECONDS;
  for (;;) {
    const outcome = await condition();
    if (outcome) return outcome;
    if (Date.now() > deadline) throw new Error(`it never happened: ${condition}`);
    await delay(10);
  }
}

/**
 * Starts an OpenAI-compatible server. `answer(request)` returns the reply's pieces, as an iterable
 * that may be asynchronous: strings for text, `{tool, arguments}` for calls, and `{finish, usage}` for
 * how it ends. A number in place of the pieces is the status of a refusal.
 */
async function startModel(answer) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const send = (delta, finish_reason = null, usage = undefined) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }], usage })}\n\n`);
    const pieces = await answer(await json(request));
    if (typeof pieces === "number") {
      const error = { message: "The model has fallen over." };
      return response.writeHead(pieces, { "retry-after": "0" }).end(JSON.stringify({ error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    let index = 0;
    let end = {};
    for await (const piece of pieces) {
      if (typeof piece === "string") {
        send({ content: piece });
        continue;
      }
      if (!piece.tool) {
        end = piece;
        continue;
      }
      const call = { name: piece.tool, arguments: JSON.stringify(piece.arguments) };
      send({ tool_calls: [{ index, id: `call${index++}`, type: "function", function: call }] });
    }
    const usage = end.usage ?? { prompt_tokens: 100, completion_tokens: 20 };
    send({}, end.finish ?? (index ? "tool_calls" : "stop"), usage);
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening");
  return server;
}

/** Makes a home that is removed when the test `t` ends. `config` is added to config.yaml. */
export async function createWorld(t, { answer = () => ["Hello."], config = {} } = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "agentos-")));
  const home = path.join(root, "home");
  const folder = path.join(root, "work");
  // Plugins ask the model too, and offer it no tools. No test is about those requests.
  const model = await startModel((request) => (request.tools ? answer(request) : ["{}"]));
  const url = `http://127.0.0.1:${model.address().port}`;
  const env = {
    PATH: process.env.PATH,
    HOME: root,
    AGENTOS_HOME: home,
    AGENTOS_CACHE: process.env.AGENTOS_TEST_CACHE,
    OPENAI_BASE_URL: `${url}/v1`,
    ANTHROPIC_BASE_URL: url,
    OLLAMA_HOST: url,
    HF_ENDPOINT: url,
  };
  const cleanups = [];
  t.after(async () => {
    for (const end of cleanups.reverse()) await end();
    model.closeAllConnections();
    model.close();
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  const world = {
    home,
    folder,
    env,
    /** Adds a cleanup. The last one added runs first, and all run before the files go. */
    addCleanup: (end) => cleanups.push(end),
    exists: (name) => fs.existsSync(path.resolve(folder, name)),
    read: (name) => fs.readFileSync(path.resolve(folder, name), "utf8"),
    write(name, contents) {
      const file = path.resolve(folder, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, contents);
    },
    /** Rejects unless the command succeeds. */
    run(...args) {
      const running = promisify(execFile)(binary, args, { cwd: folder, env });
      running.child.stdin.end();
      return running;
    },
    /** Runs `mcp login`, as a person would who agrees to everything. Rejects unless it succeeds. */
    async logIn(...args) {
      const running = world.run("mcp", "login", "--json", ...args);
      createInterface(running.child.stdout).once("line", async (line) => {
        for (let { page } = JSON.parse(line); page; ) {
          const isLocal = ["127.0.0.1", "localhost"].includes(new URL(page).hostname);
          const response = isLocal && (await fetch(page, { redirect: "manual" }).catch(() => {}));
          if (response && !response.ok && !response.headers.has("location")) running.child.kill();
          page = response?.headers?.get("location");
        }
      });
      return running;
    },
    /** Returns `url`, `token`, and `stop`, which returns the exit status after SIGTERM or another signal. */
    async serve(...args) {
      const port = args.includes("--port") ? [] : ["--port", "0"];
      const options = { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] };
      const child = spawn(binary, ["serve", "--json", ...port, ...args], options);
      const exited = once(child, "exit");
      const stop = async (signal = "SIGTERM") => {
        child.kill(signal);
        return (await exited)[0];
      };
      world.addCleanup(() => stop());
      for await (const line of createInterface(child.stdout)) {
        return { url: JSON.parse(line).url, token: world.read(`${home}/token`).trim(), stop };
      }
      throw new Error("agentos serve did not start");
    },
  };
  fs.mkdirSync(folder);
  world.write(`${home}/config.yaml`, JSON.stringify({ model: "openai/mock", ...config }));
  return world;
}
