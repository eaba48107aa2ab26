// A thread shows the same, whenever and wherever it is looked at.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { follow } from "./browser.js";
import { BEFORE, EDIT, editing, gate, modelCalling, openDashboard } from "./dashboard-support.js";
import { eventfulOptions, playEventfulThread } from "./eventful-thread.js";
import { binary, eventually, lastUserMessage } from "./support.js";

/** Waits until a tab's conversation has exactly this markup. */
async function assertShows({ conversation }, expected) {
  const deadline = Date.now() + 20_000;
  await eventually(
    async () => Date.now() > deadline || (await conversation.innerHTML()) === expected,
  );
  assert.equal(await conversation.innerHTML(), expected);
}

test("an eventful thread is the same live, reloaded, in a second tab and after a restart", async (t) => {
  const tab = await openDashboard(t, eventfulOptions());
  await playEventfulThread(tab);
  const live = await tab.conversation.innerHTML();
  const text = await tab.conversation.textContent();
  for (const expected of [
    /Edit.*-The colour of magic\+The color of magic.*Done\./s,
    /Fail.*\+written.*Trying again.*The model has fallen over/s,
    /Ramble.*So far.*Stopped\./s,
    /Refuse.*denied after \d.*did not approve.*The change that was not made.*\+unwanted/s,
    /Tidy.*Goal met.*Make room.*Simulated changes.*-written.*approved after \d.*The goal is reached/s,
    /Delegate.*agent_delegate.*helperopenai\/mockStays on this machine.*by helper/s,
  ]) {
    assert.match(text, expected);
  }

  await tab.page.reload();
  await assertShows(tab, live);
  await assertShows(await tab.secondTab(), live);
  await tab.conversation
    .locator(".turn")
    .first()
    .evaluate((turn) => turn.remove());
  await tab.restart();
  await assertShows(tab, live);

  const { stdout } = await tab.world.run("thread", "show", tab.thread());
  for (const expected of [
    /assistant · openai\/mock · text stays on this machine/,
    /→ files_edit.*-The colour of magic\n {2}\+The color of magic/s,
    /\+written.*error: .*The model has fallen over/s,
    /So far.*\nstopped\n/s,
    /\? files_write would change files.*\+unwanted\n {2}denied after [\d.]+ s/s,
    /Plan\n {2}1\. files_delete.*\? Run the plan\?\n {2}approved after.*The goal is met/s,
    /helper \w+ │ → calculator_eval/,
  ]) {
    assert.match(stdout, expected);
  }
});

test("a turn from the command line streams into an open thread, with its diff", async (t) => {
  const seen = gate();
  async function* answer(request) {
    if (request.messages.at(-1).role === "tool" || lastUserMessage(request) === "Hi")
      return yield "Done.";
    yield "Half of it";
    await seen;
    yield EDIT;
  }
  const tab = await openDashboard(t, { ...editing, answer });
  await tab.send("Hi");
  await tab.ended();
  const running = tab.world.run("run", "--thread", tab.thread(), "From a terminal");
  await tab.shown("Half of it", tab.conversation);
  await tab.shown("Working in another program…");
  assert.equal(await tab.button("Stop").isVisible(), false);
  const late = await tab.secondTab();
  await late.shown("Half of it");
  seen.open();
  await running;
  await tab.button("Undo").waitFor();
  assert.equal(await tab.conversation.locator("del").textContent(), BEFORE.trim());
  await tab.conversation.getByRole("group", { name: "Timeline" }).getByText("1 call").waitFor();
  await assertShows(late, await tab.conversation.innerHTML());

  await tab.world.run("thread", "rename", tab.thread(), "Renamed");
  await tab.page.getByRole("heading", { name: "Renamed" }).waitFor();
  await tab.send("Hi");
  await late.ended(3);
  assert.equal(await late.conversation.getByRole("article").count(), 3);
});

test("a turn whose process was killed ends as interrupted", async (t) => {
  async function* answer() {
    yield "Half of it";
    await gate();
  }
  const tab = await openDashboard(t, { answer });
  await tab.send("Here");
  await tab.shown("Half of it", tab.conversation);
  const file = `${tab.world.home}/workspaces/default/threads/${tab.thread()}.jsonl`;
  await eventually(() => tab.world.read(file).includes("Half of it"));
  await tab.restart({ signal: "SIGKILL" });
  const interrupted = tab.conversation.getByText("the program stopped before this turn ended");
  await interrupted.waitFor();

  const { folder: cwd, env } = tab.world;
  const other = spawn(binary, ["run", "--thread", tab.thread(), "There"], {
    cwd,
    env,
    stdio: "ignore",
  });
  await tab.conversation.getByText("Half of it").nth(1).waitFor();
  other.kill("SIGKILL");
  await once(other, "exit");
  await interrupted.nth(1).waitFor();
});

test("an undo shows in every tab, also one that was made while the server was down", async (t) => {
  const tab = await openDashboard(t, editing);
  await tab.send("Edit");
  await tab.button("Undo").waitFor();
  const changes = await tab.secondTab();
  await changes.visit("Changes");
  await changes.button("Undo").waitFor();
  await tab.world.run("undo");
  await tab.shown("Undone");
  await changes.shown("undone");
  await tab.restart({ meanwhile: () => tab.world.run("undo", "2") });
  await tab.button("Undo").waitFor();
  await changes.shown("Change 3, the undo of 2");
});

test("a command that exits 1 is a failure, live and stored", async (t) => {
  const answer = modelCalling({
    tool: "shell_run",
    arguments: { command: "echo no good; exit 1" },
  });
  const tab = await openDashboard(t, { answer });
  const check = async () => {
    await tab.ended();
    assert.equal(
      await tab.conversation.locator(".call .mark").getAttribute("aria-label"),
      "failed",
    );
    assert.match(await tab.conversation.locator(".output").textContent(), /1.*no good/s);
  };
  await tab.send("Run it");
  await check();
  await tab.page.reload();
  await check();
});

test("a reply that is cut at the length limit shows once, and says so", async (t) => {
  const tab = await openDashboard(t, {
    answer: () => ["It was the best of", { finish: "length" }],
  });
  await tab.send("Recite");
  await tab.ended();
  assert.deepEqual(await tab.conversation.locator(".reply").allTextContents(), [
    "It was the best of",
  ]);
  await tab.conversation.getByText("its reply is cut short").waitFor();
});

test("a thread that was stored without events shows its messages and calls", async (t) => {
  const tab = await openDashboard(t);
  const call = { type: "call", id: "one", tool: "files_list", arguments: { path: "docs" } };
  const reply = (...parts) => ({
    type: "message",
    role: "assistant",
    agent: "assistant",
    model: "ollama/small",
    parts,
  });
  const lines = [
    { type: "thread", folder: tab.world.folder },
    { type: "turn", agent: "assistant" },
    { type: "message", role: "user", text: "What is here?" },
    reply({ type: "text", text: "Looking." }, call, { ...call, id: "two" }),
    {
      type: "message",
      role: "tool",
      id: "one",
      tool: "files_list",
      content: [{ type: "text", text: "a.md" }],
    },
    { type: "note", text: "The user undid it." },
  ].map((line) => JSON.stringify({ time: "2026-01-02T03:04:05Z", ...line }));
  tab.world.write(`${tab.world.home}/workspaces/default/threads/old.jsonl`, lines.join("\r\n"));
  await follow(tab.page.getByRole("link", { name: "What is here?" }));
  await tab.shown("Looking.");
  await tab.shown("The user undid it.");
  const marks = await tab.conversation
    .locator(".call .mark")
    .evaluateAll((all) => all.map((it) => it.ariaLabel));
  assert.deepEqual(marks, ["done", "failed"]);
  await tab.conversation.getByText("files_list").first().click();
  await tab.shown("a.md");
});

test("pictures are attached, reach the model, and are shown after a reload", async (t) => {
  const requests = [];
  const steps = [[{ tool: "files_read", arguments: { path: "shot.png" } }], ["A logo."]];
  const answer = (request) => requests.push(request) && steps.shift();
  const tab = await openDashboard(t, { answer });
  const buffer = await tab.page.screenshot({ clip: { x: 0, y: 0, width: 90, height: 40 } });
  tab.world.write("shot.png", buffer);
  await tab.page.locator("input[type=file]").setInputFiles([
    { name: "shot.png", mimeType: "image/png", buffer },
    { name: "words.png", mimeType: "image/png", buffer: Buffer.from("no picture") },
  ]);
  await tab.page.getByRole("alert").getByText("words.png is not a picture").waitFor();
  await tab.page.getByRole("img", { name: "Attached picture 1" }).waitFor();
  await tab.send("What is this?");
  await tab.ended();
  assert.match(JSON.stringify(requests[0].messages.at(-1)), /data:image\/png;base64,/);
  await tab.page.reload();
  await tab.ended();
  const widths = await tab.conversation
    .locator(".picture")
    .evaluateAll((all) => Promise.all(all.map((it) => it.decode().then(() => it.naturalWidth))));
  assert.deepEqual(widths, [90, 90]);
});

test("what a stopped command had printed stays, also after a reload", async (t) => {
  const answer = modelCalling({
    tool: "shell_run",
    arguments: { command: "echo $((6 * 7)); sleep 100" },
  });
  const tab = await openDashboard(t, { answer });
  const output = tab.conversation.locator(".output");
  await tab.send("Run it");
  await output.getByText("42").waitFor();
  await tab.button("Stop").click();
  await tab.ended();
  assert.match(await output.textContent(), /^42\n/);
  await tab.page.reload();
  await tab.ended();
  assert.match(await output.textContent(), /^42\n/);
});
