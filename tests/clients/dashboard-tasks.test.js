import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertTappable,
  listed,
  notices,
  openView,
  PHONE,
  slowDoubleClick,
} from "./personal-support.js";

const DAILY = { title: "Stand up", due: "2099-01-05 09:00", repeat: "daily" };
const STALE = /That task was changed or deleted elsewhere/;
const file = (world) => `${world.home}/plugins/tasks/data/tasks.md`;
const withTasks = (text) => ({ prepare: (world) => world.write(file(world), text) });
const box = (within, name) => within.getByRole("textbox", { name });

test("a task is added, edited, completed, reopened and deleted", async (t) => {
  const { world, page, main, dialog, shown, button, visit } = await openView(t, "Tasks");
  const title = 'Say "a", <b>due</b> never" (done)';
  await box(main, "Task").fill("Read");
  await box(main, "Due").fill("2099-01-05 14:00");
  await button("Add").click();
  await shown("Added “Read”, due Jan 5, 2099, 2:00 PM UTC.");

  await button("Edit Read").click();
  await box(dialog, "Task").fill(title);
  await box(dialog, "Due").fill("03/04");
  await button("Save").click();
  await dialog.getByRole("alert").getByText("4 March").waitFor();
  assert.equal(await box(dialog, "Task").inputValue(), title);
  await box(dialog, "Due").fill("");
  await button("Save").click();
  await listed(page, "tasks", [title]);
  assert.doesNotMatch(world.read(file(world)), /2099/);

  await button(`Complete ${title}`).click();
  await shown("No tasks.", main);
  assert.match(world.read(file(world)), /\[x\] Say/);
  await page.getByLabel("Which tasks").selectOption("done");
  await button(`Reopen ${title}`).click();
  await shown("No tasks.", main);
  await page.getByLabel("Which tasks").selectOption("open");
  await button(`Delete ${title}`).click();
  await button("Delete", dialog).click();
  await shown("No tasks.", main);
  assert.doesNotMatch(world.read(file(world)), /Say/);
  await visit("Changes");
  await main.getByText("a timer", { exact: true }).first().waitFor();
});

test("a disabled plugin says so", async (t) => {
  const { world, page, main, shown, visit } = await openView(t, "Tasks");
  await world.run("plugins", "disable", "tasks");
  assert.match(await main.getByRole("alert").textContent(), /agentos plugins enable tasks/);
  await visit("Plugins");
  await shown("disabled", page.getByRole("article", { name: "tasks" }));
  const files = page.getByRole("article", { name: "files" });
  await shown("ok", files);
  assert.deepEqual(await files.locator("dt, dd").allTextContents(), ["Writes", "working folder"]);
});

test("a double click completes neither the next task nor the next occurrence", async (t) => {
  const tasks = withTasks("- [ ] First\n- [ ] Second\n");
  const { page, main, button, call } = await openView(t, "Tasks", tasks);
  const completions = [];
  page.on("request", (it) => it.postData()?.includes("tasks_complete") && completions.push(it));
  await button("Complete First").waitFor();
  await slowDoubleClick(page, button("Complete First"), () => listed(page, "tasks", ["Second"]));

  await call("tasks_create", DAILY);
  await listed(page, "tasks", ["Stand up", "Second"]);
  await slowDoubleClick(page, button("Complete Stand up"), () => main.getByText("Jan 6").waitFor());
  const { items } = await call("tasks_list");
  assert.deepEqual(
    items.map(({ due }) => due),
    ["2099-01-06T09:00:00+00:00", null],
  );
  assert.equal(completions.length, 2);
  const said = await notices(page).textContent();
  assert.match(said, /Completed “Stand up”, next due Jan 6, 2099, 9:00.AM UTC/);
  assert.doesNotMatch(said, /tasks_/);
});

test("a stale tab completes, edits and deletes nothing", async (t) => {
  const prepare = (world) => world.run("call", "tasks_create", JSON.stringify(DAILY));
  const { button, call, openTab } = await openView(t, "Tasks", { prepare });
  const tab = await openTab({ isStale: true });
  const dialog = tab.getByRole("dialog");
  await button("Complete Stand up", tab).waitFor();
  await call("tasks_complete", { id: 1 });
  await button("Complete Stand up", tab).click();
  await notices(tab).getByText(STALE).waitFor();
  await tab.getByText("Jan 6, 2099").waitFor();

  await button("Edit Stand up", tab).click();
  await call("tasks_update", { id: 1, title: "Newer" });
  await box(dialog, "Task").fill("Older");
  await button("Save", dialog).click();
  await dialog.getByText(STALE).waitFor();
  assert.equal(await box(dialog, "Task").inputValue(), "Older");
  await button("Cancel", dialog).click();

  await button("Delete Newer", tab).click();
  await call("tasks_update", { id: 1, title: "Newest" });
  await button("Delete", dialog).click();
  await dialog.getByText(STALE).waitFor();
  const [{ title, due }] = (await call("tasks_list")).items;
  assert.deepEqual([title, due], ["Newest", "2099-01-06T09:00:00+00:00"]);
});

test("a change to what an agent is told is approved first", async (t) => {
  const { world, page, dialog, button, call } = await openView(t, "Tasks");
  await call("tasks_create", { ...DAILY, agent: "assistant" });
  await button("Edit Stand up").click();
  await box(dialog, "Task").fill("Sit down");
  await button("Save").click();
  await dialog.getByText(world.folder).waitFor();
  await button("Cancel", dialog).click();
  await dialog.getByText("not approved").waitFor();
  assert.match(world.read(file(world)), /Stand up/);
  await button("Save").click();
  await button("Approve").click();
  await listed(page, "tasks", ["Sit down"]);
  assert.match(world.read(file(world)), /agent: assistant/);
});

test("Today includes what is overdue", async (t) => {
  const tasks = withTasks(
    "- [ ] Missed\n  - due: 2020-01-05\n- [ ] Now\n  - due: today\n- [ ] Far\n  - due: 2099-01-05\n",
  );
  const { page } = await openView(t, "Tasks", tasks);
  await listed(page, "tasks", ["Missed", "Now", "Far"]);
  await page.getByLabel("Which tasks").selectOption("today");
  await listed(page, "tasks", ["Missed", "Now"]);
});

test("times name the server's zone in every view, whatever the browser's is", async (t) => {
  const prepare = async (world, page) => {
    world.env.TZ = "America/New_York";
    const session = await page.context().newCDPSession(page);
    await session.send("Emulation.setTimezoneOverride", { timezoneId: "Asia/Tokyo" });
  };
  const { page, main, dialog, shown, button, visit, send, call } = await openView(t, "Tasks", {
    prepare,
  });
  assert.equal(await page.evaluate(() => new Date().getTimezoneOffset()), -540);
  await box(main, "Task").fill("Here");
  await box(main, "Due (America/New_York)").fill("2099-01-05 14:00");
  await button("Add").click();
  await shown("Due Jan 5, 2099, 2:00 PM EST", main);
  await call("tasks_create", { title: "There", due: "2099-01-07 9am Tokyo time", repeat: "daily" });
  await shown("Due Jan 6, 2099, 7:00 PM EST", main);
  await shown("Repeats every day at 09:00 (Asia/Tokyo)", main);
  await button("Edit There").click();
  assert.equal(await box(dialog, "Due").inputValue(), "2099-01-07 09:00 Asia/Tokyo");
  await box(dialog, "Due").fill("2099-01-07 10:00 Asia/Tokyo");
  await button("Save").click();
  await shown("Due Jan 6, 2099, 8:00 PM EST", main);
  await call("tasks_create", { title: "Missed", due: "2020-01-05 09:00 UTC" });
  await shown("Due Jan 5, 2020, 4:00 AM EST", main);
  await notices(page).getByText("was due Sun 5 Jan 2020 04:00 America/New_York").waitFor();

  await visit("Chat");
  await send("Hello");
  await page.getByRole("main").getByText("Hello.", { exact: true }).waitFor();
  const clock = { timeZone: "America/New_York", timeStyle: "short" };
  const spaced = (text) => text.replace(/\s/g, " ");
  for (const view of ["Chat", "Changes", "Tasks"]) {
    await visit(view);
    await page.locator(`a[aria-current=page][data-view=${view.toLowerCase()}]`).waitFor();
    await main.locator("time").first().waitFor();
    const times = await page
      .locator("time")
      .evaluateAll((all) => all.map((it) => [it.dateTime, it.textContent]));
    for (const [instant, text] of times) {
      const expected = spaced(new Date(instant).toLocaleTimeString("en-US", clock));
      assert.match(spaced(text), new RegExp(`, ${expected} E[SD]T$`));
    }
  }
});

test("tasks follow in every tab, and after a reconnect", async (t) => {
  const { world, server, page, main, shown, button, call, openTab } = await openView(t, "Tasks");
  const tab = await openTab();
  await shown("No tasks.", tab);
  await box(main, "Task").fill("From a tab");
  await button("Add").click();
  await listed(tab, "tasks", ["From a tab"]);
  await world.run("-C", "..", "tasks", "add", "From a terminal");
  for (const it of [page, tab]) await listed(it, "tasks", ["From a tab", "From a terminal"]);

  await server.stop();
  await call("tasks_complete", { id: 1 });
  await world.serve("--port", new URL(server.url).port);
  for (const it of [page, tab]) await listed(it, "tasks", ["From a terminal"]);
});

test("tasks come a page at a time, and the list keeps its place", async (t) => {
  const titles = Array.from({ length: 60 }, (_, number) => `${number} ${"x".repeat(150)}`);
  const tasks = withTasks(titles.map((title) => `- [ ] ${title}\n`).join(""));
  const { page, button, call } = await openView(t, "Tasks", tasks);
  await button("Show more").click();
  await listed(page, "tasks", titles);
  const control = button(`Edit ${titles[55]}`);
  await control.focus();
  const before = await control.boundingBox();
  await call("tasks_complete", { id: 1 });
  await listed(page, "tasks", titles.slice(1));
  assert.ok(await control.evaluate((it) => it === document.activeElement));
  assert.ok(Math.abs((await control.boundingBox()).y - before.y) < 2);
});

test("on a phone, a task's controls are large enough to tap", async (t) => {
  const tasks = withTasks(`- [ ] ${"word".repeat(40)}\n  - due: 2020-01-05\n`);
  const { page, main, dialog } = await openView(t, "Tasks", tasks);
  await page.setViewportSize(PHONE);
  await main.getByText("Reminder (late").waitFor();
  await assertTappable(main);
  assert.equal(
    await page.locator(".scroller").evaluate((it) => it.scrollWidth - it.clientWidth),
    0,
  );
  await page.getByRole("button", { name: "Edit word" }).click();
  await assertTappable(dialog);
});
