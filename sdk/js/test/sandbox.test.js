// One real component in the real host, for what the conformance suite leaves to each SDK.

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { EXPECTED } from "./fixture/exercise-files.js";
import { build, newFolder, newProject, run, TOOLS } from "./support.js";

const project = newProject("plugin.ts");
const spawnOptions = {
  cwd: newFolder(),
  env: { PATH: process.env.PATH, AGENTOS_HOME: newFolder(), AGENTOS_CACHE: newFolder() },
};
const agentos = (...words) => run(process.env.AGENTOS_BINARY, [...words, "--yes"], spawnOptions);

const waiting = [];
const granted = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.url === "/echo") response.end(body);
  if (request.url === "/empty") response.writeHead(204).end();
  if (request.url === "/pair" && waiting.push(response) === 2) {
    for (const each of waiting) each.end("ok");
  }
});
const ungranted = createServer((_, response) => response.end());
const address = (server) => `127.0.0.1:${server.address().port}`;
const url = (path) => `http://${address(granted)}${path}`;

async function call(tool, given = {}) {
  const { stdout, stderr } = await agentos(
    "call",
    `sample_${tool}`,
    JSON.stringify(given),
    "--json",
  );
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

async function data(tool, given) {
  const { ok, text, error } = await call(tool, given);
  assert.ok(ok, error?.message);
  return JSON.parse(text);
}

before(async () => {
  for (const server of [granted, ungranted]) await once(server.listen(0, "127.0.0.1"), "listening");
  cpSync(fileURLToPath(new URL("fixture", import.meta.url)), project, { recursive: true });
  for (const name of ["node_modules/lodash", "node_modules/yaml"]) {
    cpSync(join(TOOLS, "js-checkers", name), join(project, name), { recursive: true });
  }
  const built = await build(project);
  assert.equal(built.status, 0, built.stderr);
  const grants = ["--allow-write", ".", "--allow-net", address(granted)];
  const installed = await agentos("plugins", "install", join(project, "out.wasm"), ...grants);
  assert.equal(installed.status, 0, installed.stderr);
});

after(() => {
  for (const server of [granted, ungranted]) server.close().closeAllConnections();
});

test("npm package is bundled", async () => {
  assert.deepEqual(await data("yaml", { text: "a: [1, b]" }), { a: [1, "b"] });
});

test("host gives an Output's text and data apart, with undeclared properties", async () => {
  const result = await call("measure", { text: "tea" });
  assert.equal(result.text, "3 long");
  assert.deepEqual(result.data, { length: 3, unit: "characters" });
});

test("exception inside a package gives the author's line too", async () => {
  const lines = readFileSync(join(project, "plugin.ts"), "utf8").split("\n");
  const line = lines.findIndex((text) => text.endsWith("the parsing line")) + 1;
  const { error } = await call("yaml", { text: "a: [" });
  assert.equal(error.code, "trap");
  assert.match(error.message, /at node_modules\/yaml\/\S+\.js:\d+\n/);
  assert.match(error.message, new RegExp(`at plugin\\.ts:${line}$`));
});

test("exception in a timer's callback fails the call with its line", async () => {
  assert.match((await call("late")).error.message, /^SyntaxError: .*\n {2}at plugin\.ts:\d+$/);
});

test("wrong type given to the host fails the call with its line", async () => {
  assert.match((await call("mistyped")).error.message, /^TypeError: .*\n {2}at plugin\.ts:\d+$/);
});

test("each instance has its own random numbers and the real time", async () => {
  const started = Date.now();
  const one = await data("random");
  const other = await data("random");
  assert.equal(new Set([...one.draws, ...other.draws]).size, 6);
  assert.ok(started <= one.now && one.now <= other.now && other.now <= Date.now());
});

test("files behave as they do in Node", async () => {
  for (const root of [".", "/.agentos/data"])
    assert.deepEqual(await data("disk", { root }), EXPECTED);
});

test("large and empty bodies arrive whole", async () => {
  const urls = [url("/echo"), url("/empty")];
  assert.deepEqual(await data("send", { urls, bytes: 3_000_000 }), [
    [200, 3_000_000],
    [204, 0],
  ]);
});

test("requests overlap", async () => {
  assert.deepEqual(await data("send", { urls: [url("/pair"), url("/pair")] }), [
    [200, 2],
    [200, 2],
  ]);
});

test("signal ends a request that is never answered", async () => {
  assert.equal((await call("send", { urls: [url("/never")], wait: 50 })).error.code, "timeout");
});

test("caught refusal has the code denied", async () => {
  const { text } = await call("caught", { url: `http://${address(ungranted)}/` });
  assert.equal(text, "denied");
});
