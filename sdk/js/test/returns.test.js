import assert from "node:assert/strict";
import { test } from "node:test";
import { arg, Media, Output, plugin, tool } from "#agentos";
import { componentOf } from "../src/component.js";

const handlerOf = (options, run = () => {}) =>
  componentOf(plugin({ tools: { one: tool(options, run) } }), { name: "a" }, () => ({
    files: [],
    lines: [],
  })).handler;
const toolManifest = (options) => JSON.parse(handlerOf(options).describe()).tools[0];
const call = async (options, run) => (await handlerOf(options, run).callTool("one", "{}")).val;
const ANY_JSON = { returns: arg.json() };

test("returns becomes an output schema whose objects allow other properties", () => {
  const task = arg.object({ id: arg.integer(), due: arg.string().optional() }, "A task.");
  const taskSchema = {
    type: "object",
    properties: { id: { type: "integer" }, due: { type: "string" } },
    required: ["id"],
    description: "A task.",
  };
  const returns = arg.object({
    items: arg.list(task),
    first: task.nullable(),
    owner: arg.string("A name.").nullable(),
    size: arg.choice(["small"]).nullable(),
    closed: arg.json({ additionalProperties: false }),
  });
  const { description, ...undescribed } = taskSchema;
  assert.deepEqual(toolManifest({ returns }), {
    name: "one",
    parameters: { type: "object", properties: {}, additionalProperties: false },
    output: {
      type: "object",
      properties: {
        items: { type: "array", items: taskSchema },
        first: { anyOf: [undescribed, { type: "null" }], description },
        owner: { type: ["string", "null"], description: "A name." },
        size: { anyOf: [{ type: "string", enum: ["small"] }, { type: "null" }] },
        closed: { additionalProperties: false },
      },
      required: ["items", "first", "owner", "size", "closed"],
    },
    paths: {},
    read_when: {},
    confirm_when: [],
  });
});

test("only a tool that declares returns has an output schema", () => {
  assert.deepEqual(toolManifest(ANY_JSON).output, {});
  assert.equal("output" in toolManifest({}), false);
});

test("declared result is data, even a string or null", async () => {
  assert.deepEqual(await call(ANY_JSON, () => "hi"), [{ tag: "data", val: '"hi"' }]);
  assert.deepEqual(await call(ANY_JSON, () => null), [{ tag: "data", val: "null" }]);
});

test("Output gives its text and then its data", async () => {
  assert.deepEqual(await call(ANY_JSON, async () => new Output("2 words", { words: 2 })), [
    { tag: "text", val: "2 words" },
    { tag: "data", val: '{"words":2}' },
  ]);
});

test("nullable argument keeps its null and its defaults", () => {
  const box = arg.object({ size: arg.integer().default(2) });
  const pack = tool({ arguments: { box: box.default({}).nullable() } }, (given) => given.box);
  assert.equal(pack({ box: null }), null);
  assert.deepEqual(pack({}), { size: 2 });
});

test("result that does not fit the declaration names the fix", async () => {
  const media = new Media("image/png", Uint8Array.of(1));
  const output = new Output("a", 1);
  for (const [options, result, advice] of [
    [{}, output, /add returns: arg\.object\(.*arg\.json\(\)/],
    [ANY_JSON, undefined, /must return data/],
    [ANY_JSON, media, /must return data/],
    [ANY_JSON, [media], /must return data/],
    [ANY_JSON, [output], /whole result/],
    [ANY_JSON, new Output("a", new Map()), /cannot return a Map/],
  ]) {
    assert.match((await call(options, () => result)).message, advice);
  }
});

test("mistaken returns names the fix", () => {
  assert.throws(() => toolManifest({ returns: { words: arg.integer() } }), /such as arg\.object/);
  assert.throws(() => toolManifest({ returns: arg.integer().optional() }), /use nullable\(\)/);
  assert.throws(() => arg.path("read").nullable(), /use optional\(\)/);
  assert.throws(() => new Output({ words: 1 }, "a"), /takes text and then data/);
  assert.throws(() => new Output("a"), /takes text and then data/);
});
