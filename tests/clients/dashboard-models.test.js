// What the dashboard says of a model: its tokens, where text goes, and its questions.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { modelCalling, openDashboard } from "./dashboard-support.js";
import { eventually } from "./support.js";

const NO_MODEL = { model: undefined };
const SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const LARGE_MODEL = "/Qwen/Qwen3-4B-GGUF/resolve/main/Qwen3-4B-Q4_K_M.gguf";

/** Gives the world a hub with the real SmolLM2, and a large model that is only announced. */
async function startHub(world) {
  const folder = path.join(process.env.AGENTOS_TEST_MODELS, "smollm2");
  const files = ["special_tokens_map.json", "tokenizer_config.json", "generation_config.json"];
  await promisify(execFile)(process.env.AGENTOS_TEST_DOWNLOAD, [folder, SMALL_MODEL, ...files]);
  const fetched = [];
  const hub = createServer(({ method, url }, response) => {
    if (method === "GET") fetched.push(url);
    if (url === LARGE_MODEL && method === "HEAD") {
      return response
        .writeHead(200, { etag: `"${"0".repeat(64)}"`, "content-length": 3 << 29 })
        .end();
    }
    const file = path.join(folder, path.basename(url));
    if (!url.includes(SMALL_MODEL) || !fs.existsSync(file)) return response.writeHead(404).end();
    const bytes = fs.readFileSync(file);
    const etag = `"${createHash("sha256").update(bytes).digest("hex")}"`;
    response.writeHead(200, { etag, "content-length": bytes.length }).end(bytes);
  });
  await once(hub.listen(0, "127.0.0.1"), "listening");
  world.addCleanup(() => hub.close().closeAllConnections());
  const cache = path.join(world.home, "..", "cache");
  const compiled = path.join(world.env.AGENTOS_CACHE, "compiled");
  for (const it of [cache, compiled]) fs.mkdirSync(it, { recursive: true });
  fs.symlinkSync(compiled, path.join(cache, "compiled"));
  Object.assign(world.env, {
    AGENTOS_CACHE: cache,
    HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}`,
  });
  world.write(
    `${world.home}/agents/assistant.yaml`,
    "instructions: Answer in one word.\ntools: []\ntemperature: 0",
  );
  return fetched;
}

/** Makes OpenAI a host elsewhere, which the scripted model answers for as its proxy. */
function moveProviderAway({ env }) {
  Object.assign(env, {
    HTTP_PROXY: env.OLLAMA_HOST,
    NO_PROXY: "127.0.0.1",
    OPENAI_BASE_URL: "http://models.example.test/v1",
    OPENAI_API_KEY: "found-in-the-environment",
  });
}

test("a download is asked about, and after a no a real model answers with its own counts", async (t) => {
  let fetched;
  const prepare = async (world) => {
    fetched = await startHub(world);
  };
  const tab = await openDashboard(t, { prepare, config: NO_MODEL });
  await tab.send("What is the capital of France?");
  await tab.page.getByText("Download local/qwen3-4b from 127.0.0.1? It is 1.5 GiB.").waitFor();
  await tab.page.reload();
  await tab.button("No").click();
  await tab.ended();
  assert.equal(fetched.includes(LARGE_MODEL), false);
  await tab.page.reload();
  await tab.ended();
  const text = await tab.conversation.textContent();
  assert.match(text, /1\.5 GiB.*denied after.*local\/smollm2Stays on this machine/s);
  const [total, read, written] = /(\d+) tokens: (\d+) in.*?, (\d+) out/
    .exec(text)
    .slice(1)
    .map(Number);
  const { stdout } = await tab.world.run("thread", "show", "--json");
  const lines = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const usage = lines.find((line) => line.type === "usage" && !line.plugin);
  assert.deepEqual(
    [total, read, written],
    [read + written, usage.input_tokens, usage.output_tokens],
  );
  // A token is a word or a part of one.
  const reply = await tab.conversation.locator(".reply").textContent();
  assert.ok(written >= reply.match(/[a-z]+/gi).length && written <= reply.length + 1, reply);
  assert.ok(read > 20);
});

test("a yes starts the download", async (t) => {
  let fetched;
  const prepare = async (world) => {
    fetched = await startHub(world);
  };
  const tab = await openDashboard(t, { prepare, config: { model: "local/qwen3-4b" } });
  await tab.send("Hello");
  await tab.button("Yes").click();
  await eventually(() => fetched.includes(LARGE_MODEL));
  await tab.page.getByRole("alert").getByText("404").waitFor();
  assert.equal(await tab.box.inputValue(), "Hello");
});

test("a cloud key is asked about before any text leaves, and the badge names the host", async (t) => {
  const requests = [];
  const answer = (request) => requests.push(request) && ["From afar."];
  const tab = await openDashboard(t, { answer, prepare: moveProviderAway, config: NO_MODEL });
  await tab.send("Hello");
  const question = tab.page.getByRole("group", { name: "A question" });
  assert.match(await question.textContent(), /OPENAI_API_KEY is set.*models\.example\.test/);
  assert.equal(requests.length, 0);
  await tab.button("Yes").click();
  await tab.shown("From afar.", tab.conversation);
  await tab.shown("Text goes to models.example.test");
  await tab.send("Again");
  await tab.ended(2);
  await tab.page.reload();
  await tab.ended(2);
  assert.equal(await tab.page.getByText("Text goes to models.example.test").count(), 2);
});

test("tokens are summed over a turn's steps, and none are shown if none were counted", async (t) => {
  const usages = [
    { prompt_tokens: 1500, completion_tokens: 30 },
    { prompt_tokens: 1600, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 1400 } },
  ];
  const calling = modelCalling({ tool: "calculator_eval", arguments: { expression: "1" } });
  const answer = (request) => [...calling(request), { usage: usages.shift() ?? {} }];
  const tab = await openDashboard(t, { answer });
  await tab.send("Count");
  await tab.shown("3,137 tokens: 3,100 in (1,400 cached), 37 out");
  await tab.send("Again");
  await tab.ended(2);
  assert.equal(await tab.conversation.getByText("token").count(), 1);
});
