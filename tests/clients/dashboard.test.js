import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { follow } from "./browser.js";
import {
  AFTER,
  BEFORE,
  EDIT,
  editing,
  gate,
  modelCalling,
  modelPlanning,
  openDashboard,
} from "./dashboard-support.js";

test("a reply streams, its diff is approved by keyboard, and the turn is undone", async (t) => {
  const seen = gate();
  async function* answer({ messages }) {
    if (messages.at(-1).role === "tool") return yield "Done.";
    yield "I will mend";
    await seen;
    yield* [" the spelling.", EDIT];
  }
  const { world, page, conversation, shown, button, send } = await openDashboard(t, {
    ...editing,
    answer,
  });
  await page.getByRole("switch", { name: "Review changes" }).check();
  await send("Use American spelling");
  await shown("I will mend", conversation);
  await shown("openai/mock", conversation);
  await shown("Stays on this machine", conversation);
  seen.open();

  const approval = page.getByRole("group", { name: "Approval for files_edit" });
  assert.equal(await approval.locator("del").textContent(), BEFORE.trim());
  assert.equal(await approval.locator("ins").textContent(), AFTER.trim());
  assert.equal(world.read("notes.txt"), BEFORE);
  // The first Tab is to the arguments.
  for (const key of ["Escape", "a", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await button("Undo", conversation).waitFor();
  assert.deepEqual(await page.locator(".reply").allTextContents(), [
    "I will mend the spelling.",
    "Done.",
  ]);
  assert.equal(world.read("notes.txt"), AFTER);

  await button("Undo", conversation).click();
  const dialog = page.getByRole("dialog");
  assert.equal(await dialog.locator("ins").textContent(), BEFORE.trim());
  assert.equal(world.read("notes.txt"), AFTER);
  await button("Undo", dialog).click();
  await shown("Undone", conversation);
  assert.equal(world.read("notes.txt"), BEFORE);
  await page.reload();
  await shown("Undone", conversation);
});

test("a question outlives a reload, shows hidden characters, and can be denied", async (t) => {
  const content = "safe\u202e\u001b[2K\n++ <b>x</b>\n";
  const answer = modelCalling({ tool: "files_write", arguments: { path: "new.txt", content } });
  const { world, page, conversation, shown, button, send } = await openDashboard(t, { answer });
  await page.getByRole("switch", { name: "Review changes" }).check();
  await send("Write it");
  await button("Deny").waitFor();
  await page.reload();
  await button("Deny").waitFor();
  assert.deepEqual(await page.locator("ins").allTextContents(), [
    "safeU+202EU+001B[2K",
    "++ <b>x</b>",
  ]);
  assert.equal(await page.getByRole("switch", { name: "Review changes" }).isChecked(), true);
  await button("Deny").click();
  await shown("Done.", conversation);
  assert.equal(await conversation.getByRole("article").count(), 1);
  assert.equal(world.exists("new.txt"), false);
});

test("Always lasts for its thread, and one from another folder says so", async (t) => {
  let count = 0;
  const answer = (request) =>
    modelCalling({ tool: "files_write", arguments: { path: "a", content: `${count++}` } })(request);
  const prepare = (world) => world.run("-C", "..", "thread", "create", "Far");
  const { page, conversation, button, send } = await openDashboard(t, { answer, prepare });
  const answered = (turn) => conversation.getByText("Done.", { exact: true }).nth(turn).waitFor();
  const warning = page.getByText("This thread began in");
  await page.getByRole("switch", { name: "Review changes" }).check();
  await send("Write");
  await page.getByRole("button", { name: "Always: " }).click();
  await answered(0);
  await send("Again");
  await answered(1);
  assert.equal(await warning.isVisible(), false);

  await follow(page.getByRole("link", { name: "Far" }));
  await warning.waitFor();
  await page.getByRole("switch", { name: "Review changes" }).check();
  await send("Write");
  await button("Deny").waitFor();
});

test("the timeline shows which calls overlapped, live and when stored", async (t) => {
  // Neither request is answered until both have come, so they overlap however slow the machine is.
  const waiting = [];
  const site = createServer((_, response) => {
    if (waiting.push(response) < 2) return;
    for (const held of waiting) held.setHeader("content-type", "text/plain").end("A page");
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  const host = `127.0.0.1:${site.address().port}`;
  const steps = [
    ["a", "b"].map((name) => ({ tool: "web_fetch", arguments: { url: `http://${host}/${name}` } })),
    [{ tool: "calculator_eval", arguments: { expression: "6 * 7" } }],
    ["Done."],
  ];
  const { page, conversation, send } = await openDashboard(t, {
    answer: () => steps.shift(),
    prepare: (world) => world.run("plugins", "grant", "web", "--allow-net", host),
  });
  const check = async () => {
    const timeline = page.getByRole("group", { name: "Timeline" });
    await timeline.getByText("3 calls, 2 at once").waitFor();
    const [first, second, last] = await timeline.evaluate((root) =>
      [...root.querySelectorAll("[role=img]")].map((bar) => {
        const { left, right } = bar.getBoundingClientRect();
        return { kind: bar.ariaLabel, left, right };
      }),
    );
    assert.deepEqual(
      [first.kind, second.kind, last.kind],
      ["overlapped", "overlapped", "ran alone"],
    );
    assert.ok(second.left < first.right && last.left > Math.max(first.right, second.right));
  };
  await send("Fetch both");
  await conversation.getByText("360 tokens").waitFor();
  await check();
  await page.reload();
  await check();
});

test("a broken connection catches up with nothing lost or repeated, and Stop ends the turn", async (t) => {
  const disconnected = gate();
  const resumed = gate();
  async function* answer() {
    yield "One";
    await disconnected;
    yield " two";
    resumed.open();
    await gate();
  }
  const links = [];
  const prepare = (_, page) =>
    page.routeWebSocket(/socket\.io/, async (link) => {
      if (links.push(link) > 1) await resumed;
      link.connectToServer();
    });
  const { conversation, shown, button, send } = await openDashboard(t, { answer, prepare });
  await send("Count");
  await shown("One", conversation);
  await links[0].close();
  await shown("Reconnecting…");
  disconnected.open();
  await shown("Connected");
  await shown("One two", conversation);
  await button("Stop").click();
  await shown("Stopped.", conversation);
  assert.deepEqual(await conversation.locator(".reply").allTextContents(), ["One two"]);
});

test("a forced undo covers only the edits that its dialog shows", async (t) => {
  const { world, page, shown, button, visit } = await openDashboard(t, editing);
  await world.run("call", EDIT.tool, JSON.stringify(EDIT.arguments));
  world.write("notes.txt", "Mine\n");
  await visit("Changes");
  await button("Undo").click();
  assert.equal(await page.getByRole("dialog").locator("del").textContent(), "Mine");
  assert.equal(world.read("notes.txt"), "Mine\n");
  world.write("notes.txt", "Saved meanwhile\n");
  await button("Overwrite and undo").click();
  await shown("A file has changed since this opened. Nothing was undone.");
  assert.equal(await page.getByRole("dialog").locator("del").textContent(), "Saved meanwhile");
  assert.equal(world.read("notes.txt"), "Saved meanwhile\n");
  await button("Overwrite and undo").click();
  await page.getByText("The overwritten files were copied to").waitFor();
  await shown("undone");
  assert.equal(world.read("notes.txt"), BEFORE);
});

test("a planned turn shows in the chat, in Plans and in Memory", async (t) => {
  const answer = modelPlanning([{ ...EDIT, why: "Mend the spelling" }]);
  const { world, page, conversation, shown, button, send, visit } = await openDashboard(t, {
    ...editing,
    answer,
  });
  await page.getByRole("switch", { name: "Plan first" }).check();
  await send("Use American spelling");
  await button("Approve").click();
  await shown("The goal is reached.", conversation);
  assert.match(
    await page.getByRole("group", { name: "Plan" }).textContent(),
    /Goal met.*Mend the spelling/,
  );
  assert.deepEqual(await conversation.locator(".remark").allTextContents(), ["simulated", ""]);
  assert.equal(world.read("notes.txt"), AFTER);

  await visit("Plans");
  const plans = page.getByRole("region", { name: "Plans" });
  await plans.getByText("Mend the spelling").waitFor();
  assert.deepEqual(await plans.locator(".steps .badge").allTextContents(), ["done"]);
  assert.match(await plans.locator(".steps pre").textContent(), /notes\.txt/);
  await visit("Memory");
  await shown("The goal is reached.", page.getByRole("region", { name: "Memory" }));
  await page.getByRole("searchbox").fill("zebra");
  await button("Search").click();
  await shown("No run matches.");
});

test("the agents that can answer are offered", async (t) => {
  const prepare = (world) => {
    world.write(`${world.home}/agents/poet.yaml`, "instructions: Rhyme.");
    world.write(`${world.home}/agents/broken.yaml`, "instructions: [");
  };
  const { page } = await openDashboard(t, { prepare });
  const choices = page.getByRole("combobox", { name: "Agent" }).locator("option");
  await choices.getByText("poet").waitFor({ state: "attached" });
  assert.equal(await choices.getByText("broken").count(), 0);
});

test("the token leaves the address, and a missing or wrong one is asked for", async (t) => {
  const { server, page, shown, button } = await openDashboard(t);
  assert.equal(new URL(page.url()).hash, "");
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await shown("agentos serve --print-link");
  await page.getByLabel("Token or link").fill("wrong");
  await button("Sign in").click();
  await shown("That token is not this server’s.");
  await page.getByLabel("Token or link").fill(server.token);
  await button("Sign in").click();
  await shown("Connected");
});

test("keys change the view and the theme, and a phone's width needs no sideways scrolling", async (t) => {
  const { page, button, send, visit } = await openDashboard(t, editing);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  for (const key of ["Escape", "t", "7"]) await page.keyboard.press(key);
  assert.equal(await background(), light);
  await page.getByRole("heading", { name: "Plugins" }).waitFor();

  await page.setViewportSize({ width: 360, height: 640 });
  await button("Menu").click();
  await visit("Chat");
  await send("word".repeat(100));
  await button("Undo").waitFor();
  const overflows = await page
    .locator("html, .scroller")
    .evaluateAll((all) => all.map((it) => it.scrollWidth - it.clientWidth));
  assert.deepEqual(overflows, [0, 0]);
});

test("a long thread opens at its end, and shows earlier turns when asked", async (t) => {
  const { world, page, conversation, shown, button } = await openDashboard(t);
  const { id } = JSON.parse((await world.run("thread", "create", "--json")).stdout);
  const time = "2026-01-02T03:04:05Z";
  const lines = Array.from({ length: 2000 }, (_, number) => [
    { time, type: "turn", agent: "assistant" },
    { time, type: "message", role: "user", text: `Message ${number}` },
  ]);
  const file = `${world.home}/workspaces/default/threads/${id}.jsonl`;
  world.write(
    file,
    world.read(file) +
      lines
        .flat()
        .map((line) => `${JSON.stringify(line)}\n`)
        .join(""),
  );
  await page.goto(new URL(`#/chat/${id}`, page.url()).href);
  await shown("Message 1999", conversation);
  await page.waitForFunction(() => document.querySelector(".scroller").scrollTop > 0);
  assert.equal(await conversation.getByRole("article").count(), 30);
  await button("Show earlier turns").click();
  await shown("Message 1940", conversation);
  assert.equal(await conversation.getByRole("article").count(), 60);
});

test("a message waits behind a turn, and the thread is still there after a restart", async (t) => {
  const queued = gate();
  const replies = ["First reply", "Second reply", "Third reply"];
  const answer = () => queued.then(() => [replies.shift()]);
  const { world, server, conversation, shown, button, send } = await openDashboard(t, { answer });
  await send("One");
  await button("Stop").waitFor();
  await send("Two");
  await shown("Queued: Two");
  queued.open();
  await conversation.getByText("120 tokens").nth(1).waitFor();

  await server.stop();
  await shown("Reconnecting…");
  await world.serve("--port", new URL(server.url).port);
  await shown("Connected");
  await send("Three");
  await shown("Third reply", conversation);
  const said = await conversation.locator(".message p, .reply").allTextContents();
  assert.deepEqual(said, ["One", "First reply", "Two", "Second reply", "Three", "Third reply"]);
});

test("a message that is refused says why, and is not lost", async (t) => {
  const { page, send } = await openDashboard(t, { config: { model: "nowhere/mock" } });
  await send("Hello");
  await page.getByRole("alert").getByText("nowhere").waitFor();
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "Hello");
});
