// Every view and dialog, as axe-core judges it and as a finger meets it.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { openDashboard } from "./dashboard-support.js";
import { eventfulOptions, playEventfulThread } from "./eventful-thread.js";

const MIN_TARGET_PIXELS = 44;

/** Fills every view, and calls `check` in each, and with each kind of question and dialog. */
async function tour(tab, check) {
  const { world, page, button, shown } = tab;
  await check("the welcome");
  await playEventfulThread(tab, () => check("a question"));
  await check("the chat");
  for (const name of ["Undo", "Always allowed: 0"]) {
    await button(name).last().click();
    await page.getByRole("dialog").waitFor();
    await check(name);
    await page.keyboard.press("Escape");
  }
  await world.run("call", "knowledge_remember", "text=Ann likes tea");
  await world.run("call", "tasks_create", "title=Call Ann", "due=in 1 second");
  await page.getByText("Call Ann").first().waitFor();
  for (const address of await page
    .locator(".views a")
    .evaluateAll((all) => all.map((it) => it.href))) {
    await page.goto(address);
    await page.locator("main article").first().waitFor();
    await check(address);
  }
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await shown("Sign in to AgentOS");
  await check("signing in");
}

test("axe finds nothing serious, in light or in dark", async (t) => {
  const tab = await openDashboard(t, eventfulOptions());
  const found = [];
  await tour(tab, async (place) => {
    await tab.page.evaluate(axe.source);
    for (const colorScheme of ["light", "dark"]) {
      await tab.page.emulateMedia({ colorScheme });
      const { violations, passes } = await tab.page.evaluate(() =>
        window.axe.run({ preload: false }),
      );
      assert.ok(passes.some(({ id }) => id === "color-contrast"));
      for (const { id, nodes } of violations.filter((it) => /serious|critical/.test(it.impact))) {
        found.push(
          `${place}, ${colorScheme}: ${id} at ${nodes[0].html}: ${nodes[0].failureSummary}`,
        );
      }
    }
  });
  assert.deepEqual(found, []);
});

test("on a phone every target is large enough to tap, and nothing scrolls sideways", async (t) => {
  const device = { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true };
  const tab = await openDashboard(t, { ...eventfulOptions(), device });
  const found = new Set();
  const measure = (minimum) => {
    const targets = [...document.querySelectorAll("a, button, input, select, textarea, summary")];
    const isSmall = (target) => {
      const { width, height } = (target.closest("label") ?? target).getBoundingClientRect();
      // A link in a sentence is as high as its line.
      return (
        target.checkVisibility() && !target.matches("p a") && Math.min(width, height) < minimum
      );
    };
    const isWide = (node) => node.scrollWidth > node.clientWidth;
    const wide = [...document.querySelectorAll("html, .scroller")].filter(isWide);
    return [...targets.filter(isSmall), ...wide].map((node) => node.outerHTML.slice(0, 120));
  };
  await tour(tab, async (place) => {
    if (place === "the chat") await tab.button("Menu").click();
    for (const it of await tab.page.evaluate(measure, MIN_TARGET_PIXELS)) found.add(it);
    if (place !== "the chat") return;
    await tab.button("Menu").click();
    for (const it of await tab.page.evaluate(measure, MIN_TARGET_PIXELS)) found.add(it);
  });
  assert.deepEqual([...found], []);
});
