import assert from "node:assert/strict";
import { test } from "node:test";
import { arg, on, plugin, service, tool } from "#agentos";
import { manifestOf } from "../src/manifest.js";

const nothing = () => {};
const manifest = (definition) =>
  JSON.parse(JSON.stringify(manifestOf(plugin(definition), { name: "shop", version: "1.0.0" })));
const toolManifest = (options) => manifest({ tools: { one: tool(options, nothing) } }).tools[0];

test("arguments become a plain schema", () => {
  const { parameters } = toolManifest({
    arguments: {
      item: arg.string("What to buy."),
      count: arg.integer().default(1),
      sizes: arg.list(arg.choice(["small", "large"])).optional(),
      box: arg.object({ wrapped: arg.boolean().optional() }),
      price: arg.json({ type: "number", minimum: 0 }).optional(),
    },
  });
  assert.deepEqual(parameters, {
    type: "object",
    properties: {
      item: { type: "string", description: "What to buy." },
      count: { type: "integer", default: 1 },
      sizes: { type: "array", items: { type: "string", enum: ["small", "large"] } },
      box: {
        type: "object",
        properties: { wrapped: { type: "boolean" } },
        additionalProperties: false,
      },
      price: { type: "number", minimum: 0 },
    },
    required: ["item", "box"],
    additionalProperties: false,
  });
});

test("options, paths, read_when and confirm_when reach the entry", () => {
  const options = { effect: "external", category: "network", confirm: true };
  const { parameters: _, ...rest } = toolManifest({
    ...options,
    arguments: {
      from: arg.list(arg.path("read")),
      method: arg.string().optional().readWhen("GET", null),
      force: arg.boolean().confirm().optional(),
    },
  });
  assert.deepEqual(rest, {
    name: "one",
    ...options,
    paths: { from: "read" },
    read_when: { method: ["GET", null] },
    confirm_when: ["force"],
  });
});

test("context tool and its folders are asked for", () => {
  const options = { effect: "read", context: true, arguments: { message: arg.string() } };
  const recall = tool(options, nothing);
  const { capabilities, tools } = manifest({ tools: { recall }, cache: true, knowledge: true });
  assert.deepEqual(capabilities, { cache: true, knowledge: true, timers: false });
  assert.equal(tools[0].context, true);
});

test("strongest path and a timer handler imply capabilities", () => {
  const copy = tool({ arguments: { from: arg.path("read"), to: arg.path("write") } }, nothing);
  const handlers = [on("timer", nothing), on({ topic: "plugin.*", effect: "read" }, nothing)];
  const { capabilities, subscriptions } = manifest({ tools: { copy }, handlers, files: "read" });
  assert.deepEqual(capabilities, { files: "write", timers: true });
  assert.deepEqual(subscriptions, [
    { topic: "timer", effect: "write" },
    { topic: "plugin.*", effect: "read" },
  ]);
});

test("plugin's own name wins over the package's", () => {
  const { name, version } = manifest({ name: "store" });
  assert.deepEqual([name, version], ["store", "1.0.0"]);
});

test("mistaken declarations name the fix", () => {
  assert.throws(() => tool({ confim: true }, nothing), /no option confim. It has: .*confirm/);
  assert.throws(() => tool({ arguments: { text: arg.string } }, nothing), /arg\.string\(\)/);
  assert.throws(() => plugin({ tools: { nothing } }), /wrap nothing in tool/);
  assert.throws(() => plugin({ tools: [] }), /tools: \{ echo \}/);
  assert.throws(() => tool({ effect: "readonly" }, nothing), /It can be: read, write, external/);
  assert.throws(() => plugin({ files: true }), /It can be: read, write$/);
  assert.throws(() => service({}), /needs a function start/);
  assert.throws(() => arg.path("The file."), /"read" or "write" first/);
  assert.throws(() => arg.path("read").default("notes"), /working folder/);
  assert.throws(() => arg.object({ file: arg.path("read") }), /nested path/);
  assert.throws(() => arg.object({ force: arg.boolean().confirm() }), /argument of the tool/);
  assert.throws(() => arg.list(arg.string().confirm()), /argument of the tool/);
  assert.throws(() => tool({ context: true }, nothing), /add effect: "read"/);
  assert.throws(() => tool({ context: true, effect: "read" }, nothing), /message: arg.string/);
});
