// Long lists come a page at a time, and keep their place.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openDashboard } from "./dashboard-support.js";
import { eventually } from "./support.js";

test("Memory goes on past 50 runs, and stays where it was as more come", async (t) => {
  const prepare = (world) => {
    const run = (_, number) => ({
      type: "run",
      id: (number + 1).toString(16),
      time: "2026-01-02T03:04:05Z",
      agent: "assistant",
      thread: "gone",
      folder: world.folder,
      goal: `Goal ${number}`,
      ok: true,
      outcome: "Done.",
    });
    const lines = Array.from({ length: 120 }, run).map((it) => `${JSON.stringify(it)}\n`);
    world.write(`${world.home}/memory/default.jsonl`, lines.join(""));
  };
  const { world, page, button, shown, visit } = await openDashboard(t, { prepare });
  await visit("Memory");
  await button("Show more").click();
  const top = async () =>
    Math.round((await page.getByText("Goal 40", { exact: true }).boundingBox()).y);
  await page.getByText("Goal 40", { exact: true }).scrollIntoViewIfNeeded();
  const before = await top();
  await world.run("run", "The newest");
  await shown("The newest", page.getByRole("main"));
  assert.ok(Math.abs((await top()) - before) <= 1);
  await visit("Chat");
  await visit("Memory");
  assert.ok(Math.abs((await top()) - before) <= 1);
  await button("Show more").click();
  await shown("Goal 0");
  assert.equal(await page.getByRole("main").getByRole("article").count(), 121);
});

test("Changes and the threads come a page at a time, with nothing twice", async (t) => {
  const { server, page, button, visit } = await openDashboard(t);
  const headers = { authorization: `Bearer ${server.token}` };
  const post = (route, body) =>
    fetch(`${server.url}/api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
  for (let number = 0; number < 60; number++) {
    await post("calls", { tool: "files_write", arguments: { path: "a", content: `${number}` } });
    await post("threads", { title: `Thread ${number}` });
  }
  await visit("Changes");
  for (const [list, item] of [
    [page.getByRole("main"), "h2"],
    [page.getByRole("navigation", { name: "Threads" }), "[data-thread]"],
  ]) {
    await button("Show more", list).click();
    await eventually(async () => (await list.locator(item).count()) === 60);
    assert.equal(new Set(await list.locator(item).allTextContents()).size, 60);
  }
});
