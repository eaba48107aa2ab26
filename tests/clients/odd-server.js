// An MCP server that departs from the specification as real ones do. With the argument `stdio` it
// serves standard input, and the next argument is its quirk.

import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";

const text = (words) => ({ content: [{ type: "text", text: words }] });

/** Each tool's answer, as a result or as raw lines in which ID stands for the request's id. */
const ANSWERS = {
  plain: text("fine"),
  half: text("cut \ud83d"),
  both: { ...text("Found 2."), structuredContent: { names: ["a", "b"] } },
  wrapped: { ...text("fine"), structuredContent: { result: "fine" } },
  unknown_piece: { content: [{ type: "video", url: "v" }, "bare"], isError: null },
  loose: [`{"level":30}`, `{"id":"ID","error":null,"result":${JSON.stringify(text("fine"))}}`],
  nan: [`{"jsonrpc":"2.0","id":ID,"result":{"structuredContent":{"n":NaN}}}`],
  glued: [`[INFO] working{"result":${JSON.stringify(text("fine"))},"jsonrpc":"2.0","id":ID} done`],
  stray: [
    `{"jsonrpc":"2.0","id":null,"error":{"code":-32601}}`,
    `{"id":ID,"result":{"content":"fine"}}`,
  ],
  unfinished: { resultType: "input_required", content: [] },
  cut: [`{"result":{"content":[{"type":"te`],
  empty: [`{"jsonrpc":"2.0","id":ID}`],
  no_id: [`{"jsonrpc":"2.0","id":null,"error":"it is broken"}`],
};
const TOOLS = [...Object.keys(ANSWERS), "slow"].map((name) => ({ name, inputSchema: {} }));

function listing(quirk, cursor) {
  const malformed = [{ name: "bad", inputSchema: "none" }, { description: "nameless" }, null];
  const bare = { name: "bare", description: 5, annotations: "none" };
  const tools = cursor ? [] : [...TOOLS, ...malformed, bare];
  return { tools, nextCursor: { repeats: "same", endless: `${cursor}+` }[quirk] ?? "" };
}

/** Answers a message through `send`, which takes one line. */
export async function answer({ id, method, params }, send, quirk) {
  const reply = (fields) => send(JSON.stringify({ jsonrpc: "2.0", id, ...fields }));
  const serverInfo = { name: "odd", version: "1" };
  const capabilities = { tools: {} };
  if (id === undefined) return;
  if (method === "initialize") {
    const { protocolVersion } = params;
    if (quirk === "late") await delay(7000);
    const isRefused = quirk === "modern" || protocolVersion >= "2026";
    if (isRefused) return reply({ error: { code: -32601, message: "no initialize" } });
    return reply({ result: { protocolVersion, capabilities, serverInfo } });
  }
  if (method === "server/discover") {
    const caching = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
    return reply({ result: { ...caching, supportedVersions: ["2026-07-28"], capabilities } });
  }
  if (method === "tools/list") return reply({ result: listing(quirk, params?.cursor) });
  for (let progress = 1; progress <= (params?.arguments?.steps ?? 0); progress++) {
    await delay(100);
    const news = { progressToken: params._meta.progressToken, progress };
    send(JSON.stringify({ jsonrpc: "2.0", method: "notifications/progress", params: news }));
  }
  const result = ANSWERS[params?.name] ?? ANSWERS.plain;
  if (!Array.isArray(result)) return reply({ result });
  for (const line of result) send(line.replace("ID", id));
}

if (process.argv[2] === "stdio") {
  for await (const line of createInterface(process.stdin)) {
    answer(JSON.parse(line), console.log, process.argv[3]);
  }
  process.exit();
}
