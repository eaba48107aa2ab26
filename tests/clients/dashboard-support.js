// A headless browser, and a page in it that shows the dashboard of a fresh server.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { follow, launchBrowser } from "./browser.js";
import { createWorld, TIMEOUT_MILLISECONDS } from "./support.js";

let browser;
before(async () => {
  browser = await launchBrowser();
});
after(() => browser.close());

/** Returns a promise with an `open` method that resolves it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

/** Returns a model that makes these calls for each message, and then says "Done.". */
export function modelCalling(...calls) {
  return ({ messages }) => (messages.at(-1).role === "tool" ? ["Done."] : calls);
}

export const EDIT = {
  tool: "files_edit",
  arguments: { path: "notes.txt", old: "colour", new: "color" },
};
export const BEFORE = "The colour of magic\n";
export const AFTER = "The color of magic\n";
export const editing = {
  answer: modelCalling(EDIT),
  prepare: (world) => world.write("notes.txt", BEFORE),
};

/** Returns a model that submits the plans in turn, and then finds the goal met. */
export function modelPlanning(...plans) {
  return ({ tools: [{ function: form }] }) => {
    const verdict = { met: true, text: "The goal is reached." };
    return [
      {
        tool: form.name,
        arguments: form.name === "submit_plan" ? { steps: plans.shift() } : verdict,
      },
    ];
  };
}

/**
 * Takes the options of `createWorld`, `prepare(world, page)`, which runs before the server starts,
 * and `device`, the browser's options. The test fails if a page throws, breaks its security policy or
 * asks another origin.
 */
export async function openDashboard(t, { prepare, device, ...options } = {}) {
  const world = await createWorld(t, options);
  const context = await browser.newContext({ reducedMotion: "reduce", ...device });
  context.setDefaultTimeout(TIMEOUT_MILLISECONDS);
  const page = await context.newPage();
  await prepare?.(world, page);
  let server = await world.serve();
  world.addCleanup(() => context.close());

  const violations = [];
  context.on("weberror", (thrown) => violations.push(thrown.error().stack));
  context.on(
    "console",
    (line) => /Content Security Policy/.test(line.text()) && violations.push(line.text()),
  );
  context.on("request", (sent) => sent.url().startsWith(server.url) || violations.push(sent.url()));
  t.after(() => assert.deepEqual(violations, []));

  const tab = await signIn(page, server);
  return {
    ...tab,
    world,
    server,
    /** Opens another tab at the same address. */
    async secondTab() {
      const other = await signIn(await context.newPage(), server);
      await other.page.goto(page.url());
      return other;
    },
    /** Runs `meanwhile` while the server is down. */
    async restart({ signal, meanwhile } = {}) {
      await server.stop(signal);
      await tab.shown("Reconnecting…");
      await meanwhile?.();
      server = await world.serve("--port", new URL(server.url).port);
      await tab.shown("Connected");
    },
  };
}

async function signIn(page, server) {
  await page.goto(new URL(`/#token=${server.token}`, server.url).href);
  const shown = (text, within = page) => within.getByText(text, { exact: true }).waitFor();
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const box = page.getByRole("textbox", { name: "Message" });
  const conversation = page.getByRole("region", { name: "Conversation" });
  // On a phone it is behind the menu.
  await page.getByText("Connected", { exact: true }).waitFor({ state: "attached" });
  return {
    page,
    shown,
    button,
    box,
    conversation,
    toggle: (name) => page.getByRole("switch", { name }),
    thread: () => new URL(page.url()).hash.split("/")[2],
    visit: (name) => follow(page.getByRole("link", { name, exact: true })),
    /** Waits until this many turns have ended. */
    ended: (count = 1) =>
      conversation
        .locator(".turn-footer:has(.undo)")
        .nth(count - 1)
        .waitFor(),
    async send(text) {
      await box.fill(text);
      await button("Send").click();
    },
  };
}
