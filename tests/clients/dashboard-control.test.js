// What a person can decide in the dashboard: plans, reviews and undo.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { follow } from "./browser.js";
import {
  AFTER,
  BEFORE,
  EDIT,
  editing,
  modelCalling,
  modelPlanning,
  openDashboard,
} from "./dashboard-support.js";
import { EVERYTHING, eventually } from "./support.js";

const DELETE = { tool: "files_delete", arguments: { path: "notes.txt" } };

function modelWriting() {
  let count = 0;
  return (request) =>
    modelCalling({ tool: "files_write", arguments: { path: "a", content: `${count++}` } })(request);
}

test("a plan waits with its simulated diff, and is revised and then approved", async (t) => {
  const planning = modelPlanning([DELETE], [EDIT]);
  const prompts = [];
  const answer = (request) => prompts.push(JSON.stringify(request.messages)) && planning(request);
  const { world, page, send, button, shown, toggle } = await openDashboard(t, {
    ...editing,
    answer,
  });
  const proposal = page.getByRole("group", { name: "Approval for the plan" });
  await toggle("Plan first").check();
  await send("Mend the notes");
  await shown("deleted", proposal);
  await page.reload();
  assert.equal(await proposal.locator("del").textContent(), BEFORE.trim());
  await button("Revise").click();
  await page.getByLabel("What should be different?").fill("Keep the file");
  await button("Plan again").click();
  await shown("modified", proposal);
  assert.match(prompts[1], /Keep the file/);
  assert.equal(world.read("notes.txt"), BEFORE);
  await button("Approve").click();
  await shown("The goal is reached.", page.getByRole("main"));
  assert.equal(world.read("notes.txt"), AFTER);
  assert.deepEqual(await page.locator("[aria-label=Plan] .badge").allTextContents(), [
    "Revised",
    "Goal met",
  ]);
});

test("Plans starts, resumes and cancels goals, and a step that waits has not failed", async (t) => {
  const answer = modelPlanning([EDIT], [DELETE]);
  const { world, page, button, shown, toggle, visit } = await openDashboard(t, {
    ...editing,
    answer,
  });
  const plan = async (goal) => {
    await visit("Plans");
    await page.getByLabel("Goal", { exact: true }).fill(goal);
    await button("Plan").click();
    await button("Drop").click();
    await shown("The plan was dropped, and was not run.");
    return page.getByRole("article", { name: goal });
  };
  const mending = await plan("Mend the spelling");
  await toggle("Review changes").check();
  await visit("Go on in Plans");
  await button("Start", mending).click();
  await button("Approve").click();
  await page.getByRole("group", { name: "Approval for files_edit" }).waitFor();

  await visit("Plans");
  await shown("waits for you", mending);
  assert.deepEqual(await mending.locator(".steps .badge").allTextContents(), ["waiting"]);
  assert.doesNotMatch(await mending.textContent(), /fail|interrupted/);
  const { id } = JSON.parse((await world.run("goals", "list", "--json")).stdout);
  assert.doesNotMatch((await world.run("goals", "show", id)).stdout, /interrupted/);
  await follow(mending.getByRole("link"));
  await button("Deny").click();
  await toggle("Review changes").uncheck();
  await visit("Plans");
  assert.equal(world.read("notes.txt"), BEFORE);
  await button("Resume", mending).click();
  await button("Approve").click();
  await shown("The goal is reached.", page.getByRole("main"));
  assert.equal(world.read("notes.txt"), AFTER);

  const clearing = await plan("Clear up");
  await visit("Plans");
  await button("Start", clearing).click();
  await button("Drop").waitFor();
  await visit("Plans");
  await button("Cancel the goal", clearing).click();
  await shown("cancelled", clearing);
  assert.equal(world.read("notes.txt"), AFTER);
});

test("the review belongs to the thread, in another tab and on the command line", async (t) => {
  const first = await openDashboard(t, { answer: modelWriting() });
  await first.send("Write");
  await first.ended();
  const second = await first.secondTab();
  await second.ended();
  await first.toggle("Review changes").check();
  await eventually(() => second.toggle("Review changes").isChecked());
  await second.send("Again");
  await first.button("Deny").click();
  await second.ended(2);
  await assert.rejects(
    first.world.run("run", "--thread", first.thread(), "Unasked"),
    /nobody to ask/,
  );
  assert.equal(first.world.read("a"), "0");

  await first.restart();
  await first.page.reload();
  await eventually(() => first.toggle("Review changes").isChecked());
});

test("what Always has allowed is shown, and asks again once it is revoked", async (t) => {
  const { page, send, button, ended, toggle, shown } = await openDashboard(t, {
    answer: modelWriting(),
  });
  await toggle("Review changes").check();
  await send("Write");
  await page.getByRole("button", { name: "Always: " }).click();
  await ended();
  await button("Always allowed: 1").click();
  await shown("files_write goes ahead unasked");
  await button("Revoke").click();
  await shown("Nothing has been allowed for this thread alone.");
  await button("Close").click();
  await send("Again");
  await button("Deny").waitFor();
});

test("a thread that waits for an answer is marked after a reload in another view", async (t) => {
  const { page, send, button, toggle, visit } = await openDashboard(t, editing);
  await toggle("Review changes").check();
  await send("Edit");
  await button("Deny").waitFor();
  await visit("Memory");
  await page.reload();
  const mark = page.getByRole("img", { name: "Waits for your answer" });
  await mark.click();
  await button("Deny").click();
  await mark.waitFor({ state: "detached" });
});

test("typing after a click on Approve or a switch goes to the message", async (t) => {
  const { page, box, send, button, toggle, ended, thread } = await openDashboard(t, editing);
  await toggle("Review changes").check();
  await send("Edit");
  await button("Approve").click();
  await ended();
  const before = thread();
  await page.keyboard.type("thanks, 2 ");
  await toggle("Plan first").check();
  await page.keyboard.type("now?");
  assert.deepEqual([await box.inputValue(), thread()], ["thanks, 2 now?", before]);
  assert.equal(await page.locator("html").getAttribute("data-theme"), "system");
});

test("the agent selector follows a handoff, which the next message does not reverse", async (t) => {
  const answer = ({ messages }) =>
    /Greet\./.test(messages[0].content)
      ? [{ tool: "agent_handoff", arguments: { agent: "poet" } }]
      : ["A verse."];
  const prepare = (world) => {
    world.write(`${world.home}/agents/door.yaml`, "instructions: Greet.\nhandoffs: [poet]");
    world.write(`${world.home}/agents/poet.yaml`, "instructions: Rhyme.");
  };
  const { page, conversation, send, ended } = await openDashboard(t, { answer, prepare });
  const selector = page.getByRole("combobox", { name: "Agent" });
  await selector.selectOption("door");
  await send("Hello");
  await ended();
  await eventually(() => selector.evaluate((it) => it.selectedOptions[0].text === "poet"));
  await send("More");
  await ended(2);
  const speakers = await conversation.locator(".turn-body .byline strong").allTextContents();
  assert.deepEqual(speakers, ["door", "poet", "poet"]);
});

test("a long approval opens with the file's name in view", async (t) => {
  const content = "A line\n".repeat(300);
  const answer = modelCalling({ tool: "files_write", arguments: { path: "long.txt", content } });
  const { page, conversation, send, button, toggle, ended } = await openDashboard(t, { answer });
  const isInView = async (locator) => {
    const [inner, outer] = [await locator.boundingBox(), await conversation.boundingBox()];
    return inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
  };
  await toggle("Review changes").check();
  await send("Write");
  for (const next of [() => page.reload(), () => button("Approve").click()]) {
    await button("Approve").waitFor();
    await page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
    assert.ok(await isInView(page.locator(".question figcaption")));
    await next();
  }
  await ended();
  await eventually(() => isInView(conversation.locator(".turn-footer")));
});

test("undoing twice says that it is undone, and is no server error", async (t) => {
  const { world, page, send, button, shown } = await openDashboard(t, editing);
  const statuses = [];
  page.on("response", (it) => it.url().endsWith("/undo") && statuses.push(it.status()));
  await send("Edit");
  await button("Undo").click();
  await page.getByRole("dialog").waitFor();
  await world.run("undo");
  await button("Undo", page.getByRole("dialog")).click();
  await shown("That has been undone already.");
  await shown("Undone");
  assert.deepEqual([statuses, world.read("notes.txt")], [[200, 409], BEFORE]);
});

test("an undo that cannot restore everything says what, and undoes the rest", async (t) => {
  const answer = modelCalling(EDIT, {
    tool: "files_move",
    arguments: { from: "old.txt", to: "new.txt" },
  });
  const { world, page, send, button, shown, ended } = await openDashboard(t, {
    ...editing,
    answer,
  });
  world.write("old.txt", "Kept\n");
  await send("Edit and move");
  await ended();
  fs.renameSync(`${world.folder}/new.txt`, `${world.folder}/elsewhere.txt`);
  await button("Undo").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("This cannot restore old.txt").waitFor();
  assert.doesNotMatch(await dialog.textContent(), /agentos/);
  await dialog.getByRole("button", { name: /ndo the rest/ }).click();
  await shown("Undone");
  assert.deepEqual([world.read("notes.txt"), world.read("elsewhere.txt")], [BEFORE, "Kept\n"]);
});

test("a step of an approved plan asks again if it would remove more than was shown", async (t) => {
  const answer = modelPlanning([{ tool: "shell_run", arguments: { command: "rm -f *.txt" } }]);
  const { world, page, send, button, toggle, ended } = await openDashboard(t, {
    ...editing,
    answer,
  });
  await toggle("Plan first").check();
  await send("Clear up");
  await button("Drop").waitFor();
  world.write("thesis.txt", "Years of work\n");
  await button("Approve").click();
  await page.getByText("would change thesis.txt in a way that").waitFor();
  await button("Deny").click();
  await ended();
  assert.deepEqual(
    [world.read("thesis.txt"), world.read("notes.txt")],
    ["Years of work\n", BEFORE],
  );
});

test("a step of an approved plan does not overwrite a line that was saved meanwhile", async (t) => {
  const answer = modelPlanning([
    { tool: "files_write", arguments: { path: "notes.txt", content: "New\n" } },
  ]);
  const { world, page, send, button, toggle } = await openDashboard(t, { ...editing, answer });
  await toggle("Plan first").check();
  await send("Rewrite");
  await button("Drop").waitFor();
  world.write("notes.txt", `${BEFORE}Mine\n`);
  await button("Approve").click();
  await page.getByRole("group", { name: "Approval for files_write" }).getByText("Mine").waitFor();
  assert.equal(world.read("notes.txt"), `${BEFORE}Mine\n`);
});

test("an MCP server's question is a form, with its defaults filled in", async (t) => {
  const everything = { command: process.execPath, args: [EVERYTHING], safe: ["*"] };
  const calling = modelCalling({ tool: "everything_trigger-elicitation-request", arguments: {} });
  const requests = [];
  const answer = (request) => requests.push(request) && calling(request);
  const config = { mcpServers: { everything } };
  const { page, send, button } = await openDashboard(t, { answer, config });
  await send("Ask me");
  const card = page.getByRole("group", { name: "A question from everything" });
  await card.getByLabel("Your full, legal name").fill("Ada");
  await card.getByLabel("Agree to the terms").selectOption("Yes");
  await button("Send", card).click();
  await eventually(() => requests.length === 2);
  assert.match(requests[1].messages.at(-1).content, /Name: Ada.*"check": true.*"integer": 42/s);
});
