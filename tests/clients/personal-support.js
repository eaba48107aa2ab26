// What the tests of tasks, notes and the inbox share.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { follow } from "./browser.js";
import { openDashboard } from "./dashboard-support.js";
import { eventually } from "./support.js";

export const PHONE = { width: 375, height: 667 };

/** Opens the dashboard of a server whose zone is UTC, unless `prepare` sets another. */
export async function openView(t, view, { prepare, ...options } = {}) {
  const dashboard = await openDashboard(t, {
    ...options,
    prepare(world, page) {
      world.env.TZ = "UTC";
      return prepare?.(world, page);
    },
  });
  const { world, server, page } = dashboard;
  await dashboard.visit(view);
  return {
    ...dashboard,
    main: page.getByRole("main"),
    dialog: page.getByRole("dialog").last(),
    /** Calls a tool from another process, and returns its data. */
    async call(tool, args = {}) {
      const { stdout } = await world.run("call", tool, JSON.stringify(args), "--json", "--yes");
      return JSON.parse(stdout).data;
    },
    /** Opens the view in another tab. One that `isStale` never hears of a change. */
    async openTab({ isStale = false } = {}) {
      const tab = await page.context().newPage();
      if (isStale) await tab.routeWebSocket(/socket\.io/, () => {});
      await tab.goto(new URL(`/#token=${server.token}`, server.url).href);
      await follow(tab.getByRole("link", { name: view, exact: true }));
      return tab;
    },
  };
}

export const notices = (page) => page.getByRole("log", { name: "Notices" });

/** Waits until the first lines of a list's rows are these. */
export function listed(page, list, expected) {
  const lines = page.locator(`.ledger.${list} article .grown > :first-child`);
  return eventually(async () => isDeepStrictEqual(await lines.allTextContents(), expected));
}

/** Leaves `count` unseen items in the inbox, of which "Item 1" is the oldest. */
export function fillInbox(world, count, text = (number) => `Item ${number}`) {
  for (let number = 1; number <= count; number++) {
    const id = number.toString(16).padStart(16, "0");
    const time = new Date(Date.UTC(2026, 0, 5, 5, number)).toISOString();
    const item = { id, time, source: "tasks", text: text(number), thread: null };
    world.write(`${world.home}/inbox/${id}.json`, JSON.stringify(item));
  }
}

/** Double-clicks so slowly that `between` is over before the second click. */
export async function slowDoubleClick(page, control, between) {
  const { x, y, width, height } = await control.boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
  await between();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

/** Checks that each control in `root` is at least 44 pixels wide and high. */
export async function assertTappable(root) {
  const sizes = await root
    .locator("a, button, input, select, textarea")
    .evaluateAll((all) =>
      all.map((it) => ({ html: it.outerHTML, side: Math.min(it.offsetWidth, it.offsetHeight) })),
    );
  assert.ok(sizes.length > 0);
  assert.deepEqual(
    sizes.filter(({ side }) => side < 44),
    [],
  );
}
