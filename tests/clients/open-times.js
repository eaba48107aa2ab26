// Prints the median seconds from loading the dashboard to seeing a thread's last reply, or the newest
// change, with 100 and with 10,000 of them.

import { launchBrowser } from "./browser.js";
import { createWorld, TIMEOUT_MILLISECONDS } from "./support.js";

const SIZES = [100, 10_000];
const ROUNDS = 15;
/** The user's message, a call, its result and the reply. */
const MESSAGES_PER_TURN = 4;

const write = (content) => ({ tool: "files_write", arguments: { path: "notes.txt", content } });
const answer = ({ messages }) =>
  messages.at(-1).role === "tool" ? ["Done."] : [write("Mended\n")];
const cleanups = [];

/** Returns a server with a history of real commits, and a thread that repeats one real turn. */
async function prepare(size) {
  const world = await createWorld({ after: (cleanup) => cleanups.push(cleanup) }, { answer });
  const { url, token } = await world.serve();
  const post = async (route, body) => {
    const headers = { authorization: `Bearer ${token}` };
    const options = { method: "POST", headers, body: JSON.stringify(body) };
    return (await fetch(`${url}/api/${route}`, options)).json();
  };
  for (let number = 1; number < size; number++) await post("calls", write(`${number}\n`));
  const { id } = await post("threads", {});
  await post(`threads/${id}/messages`, { text: "Mend the notes" });
  const file = `${world.home}/workspaces/default/threads/${id}.jsonl`;
  const [header, start, ...rest] = world.read(file).split("\n");
  const turn = (_, number) =>
    [JSON.stringify({ ...JSON.parse(start), id: number.toString(16) }), ...rest].join("\n");
  world.write(
    file,
    `${header}\n${Array.from({ length: size / MESSAGES_PER_TURN }, turn).join("")}`,
  );
  return { url, token, id, size };
}

async function timeOf(page, { url }, address, selector) {
  await page.goto("about:blank");
  await page.goto(`${url}/${address}`, { waitUntil: "commit" });
  const isDrawn = (wanted) => document.querySelector(wanted) && performance.now();
  return (await (await page.waitForFunction(isDrawn, selector)).jsonValue()) / 1000;
}

const browser = await launchBrowser();
try {
  const servers = [];
  for (const size of SIZES) servers.push(await prepare(size));
  const page = await browser.newPage();
  page.setDefaultTimeout(TIMEOUT_MILLISECONDS);
  for (const { url, token } of servers) {
    await page.goto(`${url}/#token=${token}`);
    await page.getByText("Connected", { exact: true }).waitFor();
  }
  const times = { thread: [[], []], history: [[], []] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, server] of servers.entries()) {
      times.thread[index].push(
        await timeOf(page, server, `#/chat/${server.id}`, ".turn:last-child .undo button"),
      );
      times.history[index].push(
        await timeOf(page, server, "#/changes", `[aria-label="Change ${server.size}"]`),
      );
    }
  }
  const median = (all) => all.toSorted((one, other) => one - other)[ROUNDS >> 1];
  console.log(
    JSON.stringify({ thread: times.thread.map(median), history: times.history.map(median) }),
  );
} finally {
  await browser.close();
  for (const cleanup of cleanups) await cleanup();
}
