import {
  arg,
  commands,
  context,
  events,
  Failure,
  files,
  Media,
  models,
  Output,
  on,
  plugin,
  timers,
  tool,
  tools,
} from "#agentos";

const text = arg.string();
const readable = arg.path("read");

const echo = tool(
  {
    description: "Say the text back.",
    effect: "read",
    arguments: { text: arg.string("What to say.") },
  },
  ({ text }) => text,
);

const order = tool(
  {
    effect: "read",
    arguments: {
      item: text,
      count: arg.integer().default(1),
      price: arg.number().optional(),
      gift: arg.boolean().default(false),
      tags: arg.list(text).default([]),
      size: arg.choice(["small", "large"]).default("small"),
      address: arg.object({ city: text, floor: arg.integer().optional() }).optional(),
    },
  },
  ({ address, price = null, ...rest }) => ({
    ...rest,
    price,
    city: address?.city ?? null,
    floor: address?.floor ?? null,
  }),
);

const summary = tool(
  {
    description: "Count the words.",
    effect: "read",
    arguments: { text },
    returns: arg.object({ words: arg.integer(), first: text.nullable() }),
  },
  ({ text }) => {
    const words = text.match(/\S+/g) ?? [];
    return new Output(`${words.length} words`, { words: words.length, first: words[0] ?? null });
  },
);

const picture = tool(
  { effect: "read" },
  () => new Media("image/png", Uint8Array.of(0x89, 0x50, 0x00, 0xff)),
);

const note = tool({ effect: "read", arguments: { text } }, ({ text }) => {
  context.log("warn", text);
  context.progress(1, 2, text);
});

const fail = tool(
  { effect: "read", arguments: { message: text, code: text.optional() } },
  ({ message, code }) => {
    throw new Failure(message, { code });
  },
);

const crash = tool({ effect: "read", arguments: { message: text } }, ({ message }) => {
  throw new Error(message); // the crash line
});

const load = tool({ effect: "read", arguments: { path: readable } }, ({ path }) =>
  files.readText(path),
);

const save = tool(
  { arguments: { path: arg.path("write"), text, fail: arg.boolean().optional() } },
  ({ path, text, fail }) => {
    files.write(path, text);
    if (fail) throw new Failure("told to fail");
  },
);

const stray = tool(
  { effect: "read", arguments: { path: readable, other: text } },
  ({ path, other }) => {
    files.readText(path);
    return files.readText(other);
  },
);

const scribble = tool({ effect: "read", arguments: { path: readable } }, ({ path }) =>
  files.write(path, "scribble"),
);

/** @type {(root: string, name: string, text: string) => Record<string, string>} */
function writeAndReadFolder(root, name, text) {
  const folder = `${root}/shelf`;
  files.makeFolder(folder);
  files.write(`${folder}/${name}`, text);
  const names = files.list(folder).map((entry) => entry.name);
  return Object.fromEntries(names.map((it) => [it, files.readText(`${folder}/${it}`)]));
}

const stash = tool({ effect: "read", arguments: { name: text, text } }, ({ name, text }) =>
  writeAndReadFolder("/.agentos/cache", name, text),
);

const jot = tool(
  { arguments: { text, name: text.default("note.md").confirm() } },
  ({ name, text }) => writeAndReadFolder("/.agentos/knowledge", name, text),
);

const recall = tool(
  { effect: "read", context: true, arguments: { message: text } },
  ({ message }) => `Recalled for ${message}`,
);

/** @param {Response} response */
async function describeResponse(response) {
  const { status, headers } = response;
  return { status, type: headers.get("content-type"), body: await response.text() };
}

const get = tool(
  { effect: "read", category: "network", arguments: { url: text } },
  async ({ url }) => describeResponse(await fetch(url, { headers: { "x-test": "yes" } })),
);

const post = tool({ effect: "external", arguments: { url: text, text } }, async ({ url, text }) => {
  const headers = { "content-type": "application/json" };
  return describeResponse(
    await fetch(url, { method: "POST", headers, body: JSON.stringify({ text }) }),
  );
});

const announce = tool({ arguments: { text } }, ({ text }) =>
  events.publish("plugin.announced", { text }),
);

const remind = tool({ arguments: { id: text, seconds: arg.integer() } }, ({ id, seconds }) =>
  timers.schedule(id, Date.now() + seconds * 1000),
);

const forget = tool({ arguments: { id: text } }, ({ id }) => timers.cancel(id));

const settings = tool({ effect: "read" }, () => ({
  settings: context.settings(),
  workspace: context.current().workspace,
  timers_fire: context.current().timers_fire,
}));

const complete = tool({ effect: "read", arguments: { prompt: text } }, ({ prompt }) =>
  models.complete(prompt, { instructions: "Be brief.", temperature: 0.5 }),
);

const embed = tool({ effect: "read", arguments: { texts: arg.list(text) } }, ({ texts }) =>
  models.embed(texts),
);

const run = tool(
  {
    effect: "external",
    arguments: { argv: arg.list(text), stdin: text.optional(), stream: arg.boolean().optional() },
  },
  ({ argv, stdin, stream }) => {
    const { status, stdout, stderr } = commands.run(argv, { stdin, stream });
    return { status, stdout, stderr };
  },
);

const relay = tool(
  { description: "Call another tool.", arguments: { name: text, path: text } },
  ({ name, path }) => {
    const result = tools.call(name, { path });
    const available = tools.available().map((it) => it.name);
    return { text: result.text, data: result.data, available };
  },
);

/** @param {import("#agentos").PluginEvent} event */
function recordEvent({ topic, source, payload }) {
  if (payload?.fail) throw new Failure("told to fail");
  files.write("/.agentos/data/heard.json", JSON.stringify({ topic, source, payload }));
}

export default plugin({
  tools: {
    echo,
    order,
    summary,
    picture,
    note,
    fail,
    crash,
    load,
    save,
    stray,
    scribble,
    stash,
    jot,
    recall,
    get,
    post,
    announce,
    remind,
    forget,
    settings,
    complete,
    embed,
    run,
    relay,
  },
  handlers: [on("plugin.ping", recordEvent), on("timer", recordEvent)],
  data: true,
  cache: true,
  knowledge: true,
  net: ["*"],
  secrets: [{ name: "KEY", origin: "https://api.example.com", send: "bearer" }],
  publish: ["plugin.announced"],
  models: true,
  commands: ["sh -c"],
  calls: ["files"],
});
