import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import {
  assertTappable,
  fillInbox,
  listed,
  notices,
  openView,
  PHONE,
  slowDoubleClick,
} from "./personal-support.js";
import { eventually } from "./support.js";

const items = (newest, oldest) =>
  Array.from({ length: newest - oldest + 1 }, (_, index) => `Item ${newest - index}`);

test("a reminder is announced once, in every tab, and stays in the inbox", async (t) => {
  const { page, shown, call, openTab } = await openView(t, "Tasks");
  const tab = await openTab();
  await shown("Connected", tab);
  await call("tasks_create", { title: "Water the plants", due: "in 1 second" });
  const text = 'Reminder: "Water the plants" (task 1)';
  for (const it of [page, tab]) {
    await listed(it, "inbox", [text]);
    await shown("overdue", it.locator(".tasks"));
    assert.deepEqual(await notices(it).locator("p").allTextContents(), [text]);
  }
  await notices(tab).getByRole("button", { name: "Dismiss Reminder" }).click();
  for (const it of [page, tab]) {
    await notices(it).getByText("Water the plants").waitFor({ state: "detached" });
    await it.getByText("new", { exact: true }).waitFor({ state: "detached" });
    await listed(it, "inbox", [text]);
  }
});

test("a reminder that fell due while the server was down stays until it is dismissed", async (t) => {
  const { world, server, page, shown, visit, call } = await openView(t, "Chat");
  await server.stop();
  const { due } = await call("tasks_create", { title: "Stretch", due: "in 1 second" });
  await delay(Math.max(0, Date.parse(due) - Date.now()));
  const port = new URL(server.url).port;
  const restarted = await world.serve("--port", port);
  const reminder = notices(page).getByText(/^Reminder.*Stretch/);
  await reminder.waitFor();

  await restarted.stop();
  await world.serve("--port", port);
  await page.reload();
  await reminder.waitFor();
  await notices(page).getByRole("button", { name: "Dismiss Reminder" }).click();
  await reminder.waitFor({ state: "detached" });
  await page.reload();
  await shown("Connected");
  await visit("Tasks");
  await page.getByRole("main").getByText("Reminder").last().waitFor();
  assert.equal(await reminder.count(), 0);
  assert.equal((await world.run("inbox", "--json")).stdout, "");
});

test("a notice that the inbox does not keep still shows", async (t) => {
  const { world, page } = await openView(t, "Tasks");
  await page.getByRole("main").getByText("No tasks.").waitFor();
  await world.run("plugins", "disable", "tasks");
  await notices(page).getByText("tasks was disabled").waitFor();
});

test("the inbox comes a page at a time, keeps its place, and is dismissed one by one or all at once", async (t) => {
  const prepare = (world) => fillInbox(world, 60);
  const { world, page, shown, button } = await openView(t, "Tasks", { prepare });
  await listed(page, "inbox", items(60, 11));
  await button("Show more").click();
  await listed(page, "inbox", items(60, 1));

  await slowDoubleClick(page, button("Dismiss Item 60", notices(page)), () =>
    shown("56 more in the inbox"),
  );
  await eventually(async () => (await button("Dismiss Item 60").count()) === 0);
  assert.ok(world.exists(`${world.home}/inbox/${"3b".padStart(16, "0")}.json`));
  await listed(page, "inbox", items(60, 1));
  await button("Dismiss all").click();
  await notices(page).locator("p").first().waitFor({ state: "detached" });
  assert.equal((await world.run("inbox", "--json")).stdout, "");
});

test("on a phone, notices cover no control in any view, and are large enough to tap", async (t) => {
  const prepare = (world) => fillInbox(world, 5, () => "A long result. ".repeat(50));
  const { page, shown, button } = await openView(t, "Chat", { prepare });
  await shown("2 more in the inbox");
  const views = await page.getByRole("navigation", { name: "Views" }).getByRole("link").all();
  const names = await Promise.all(views.map((link) => link.getAttribute("data-view")));
  await page.setViewportSize(PHONE);
  await assertTappable(notices(page));
  const coveredControls = () =>
    page.locator(".shell :is(a, button, input, select, textarea):not(.skip)").evaluateAll((all) => {
      const { top } = document.querySelector(".toasts").getBoundingClientRect();
      const isCovered = (control) => {
        control.scrollIntoView({ block: "nearest" });
        return control.checkVisibility() && control.getBoundingClientRect().bottom > top + 1;
      };
      return all.filter(isCovered).map((it) => it.outerHTML);
    });
  for (const name of names) {
    await button("Menu").click();
    assert.deepEqual(await coveredControls(), []);
    await page.locator(`[data-view=${name}]`).click();
    await page.locator(`[data-view=${name}][aria-current]`).waitFor({ state: "attached" });
    await page.getByText("Loading…").first().waitFor({ state: "detached" });
    assert.deepEqual(await coveredControls(), []);
    const { height } = await page.getByRole("main").boundingBox();
    assert.ok(height > PHONE.height / 2, `${name} has ${height} pixels`);
  }
});
