// Messages that wait behind a turn: none is lost, and none runs against the person's will.

import assert from "node:assert/strict";
import { test } from "node:test";
import { follow } from "./browser.js";
import { gate, openDashboard } from "./dashboard-support.js";
import { eventually, lastUserMessage } from "./support.js";

test("queues and drafts stay with their thread, and Stop stops everything", async (t) => {
  const asked = [];
  const answer = (request) => asked.push(lastUserMessage(request)) && gate();
  const { page, box, send, button, shown, visit, ended } = await openDashboard(t, { answer });
  await send("First");
  await button("Stop").waitFor();
  for (const text of ["Second", "Third", "Fourth"]) await send(text);
  await shown("Queued: Fourth");
  await box.fill("A draft");
  await visit("New thread");
  assert.deepEqual([await page.getByText("Queued:").count(), await box.inputValue()], [0, ""]);
  await follow(page.getByRole("link", { name: "First" }));
  await page.reload();
  await shown("Queued: Second");
  assert.equal(await box.inputValue(), "A draft");

  await button("Withdraw").nth(1).click();
  await eventually(async () => (await box.inputValue()) === "A draft\nThird");
  await button("Stop").click();
  await ended();
  await button("Stop").waitFor({ state: "hidden" });
  assert.equal(await box.inputValue(), "A draft\nThird\nSecond\nFourth");
  assert.deepEqual([asked, await page.getByText("Queued:").count()], [["First"], 0]);
});

test("a queued message that is refused goes back to its own thread, even after a reload", async (t) => {
  let released = gate();
  const answer = () => released.then(() => ["Done."]);
  const { page, box, send, button, shown, visit } = await openDashboard(t, { answer });
  await send("First");
  await button("Stop").waitFor();
  await send("@nobody Second");
  await shown("Queued: @nobody Second");
  await visit("New thread");
  released.open();
  await page.getByRole("img", { name: "Running" }).waitFor({ state: "detached" });
  assert.equal(await box.inputValue(), "");
  await follow(page.getByRole("link", { name: "First" }));
  await page.getByRole("alert").getByText("nobody").waitFor();
  assert.equal(await box.inputValue(), "@nobody Second");

  released = gate();
  await send("Third");
  await button("Stop").waitFor();
  await send("@nobody Fourth");
  await shown("Queued: @nobody Fourth");
  await page.reload();
  released.open();
  await shown("Not sent: @nobody Fourth");
  await button("Withdraw").click();
  await eventually(async () => (await box.inputValue()) === "@nobody Fourth");
});

test("queued messages outlive a reload and a restart, with their agent and their plan", async (t) => {
  const prepare = (world) => {
    world.write(`${world.home}/agents/assistant.yaml`, "instructions: Help.");
    world.write(`${world.home}/agents/poet.yaml`, "instructions: Rhyme.");
  };
  const tab = await openDashboard(t, { answer: gate, prepare });
  const { page, box, send, button, shown, toggle } = tab;
  await send("First");
  await shown("Working…");
  await toggle("Plan first").check();
  await page.getByRole("combobox", { name: "Agent" }).selectOption("poet");
  await send("Second");
  await toggle("Plan first").uncheck();
  await send("Third");
  await shown("Queued: Third");
  await page.reload();
  await shown("Queued: Third");
  await tab.restart();
  await shown("the server was shut down");
  await shown("Not sent: Third");
  assert.deepEqual(await page.locator(".unsent .note").allTextContents(), [
    "Not sent: Second",
    "Not sent: Third",
  ]);
  await button("Withdraw").first().click();
  await eventually(async () => (await box.inputValue()) === "Second");
  const agent = await page.getByRole("combobox", { name: "Agent" }).inputValue();
  assert.deepEqual([agent, await toggle("Plan first").isChecked()], ["poet", true]);
});

test("a message behind another process's turn is seen, and can be withdrawn", async (t) => {
  const released = gate();
  const answer = async (request) => {
    if (lastUserMessage(request) === "Slow") await released;
    return ["Done."];
  };
  const { world, box, conversation, send, button, shown, ended, thread } = await openDashboard(t, {
    answer,
  });
  await send("Hi");
  await ended();
  const running = world.run("run", "--thread", thread(), "Slow");
  await shown("Working in another program…");
  await send("Never mind");
  await button("Withdraw").click();
  await eventually(async () => (await box.inputValue()) === "Never mind");
  await send("Next");
  await shown("Queued: Next");
  released.open();
  await running;
  await ended(3);
  assert.deepEqual(await conversation.locator(".message p, .note").allTextContents(), [
    "Hi",
    "Slow",
    "Next",
  ]);
});
