// A headless browser, and a page in it that shows the dashboard of a fresh server.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { chromium } from "playwright-core";
import { createWorld, TIMEOUT_MILLISECONDS } from "./support.js";

const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: OFFLINE_FLAGS });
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

/**
 * Takes the options of `createWorld`, and `prepare(world, page)`, which runs before the server
 * starts. The test fails if the page throws, breaks its security policy or asks another origin.
 */
export async function openDashboard(t, { prepare, ...options } = {}) {
  const world = await createWorld(t, options);
  const context = await browser.newContext({ reducedMotion: "reduce" });
  context.setDefaultTimeout(TIMEOUT_MILLISECONDS);
  const page = await context.newPage();
  await prepare?.(world, page);
  const server = await world.serve();
  world.addCleanup(() => context.close());

  const violations = [];
  page.on("pageerror", (error) => violations.push(error.stack));
  page.on(
    "console",
    (line) => /Content Security Policy/.test(line.text()) && violations.push(line.text()),
  );
  page.on("request", (sent) => sent.url().startsWith(server.url) || violations.push(sent.url()));
  t.after(() => assert.deepEqual(violations, []));

  await page.goto(new URL(`/#token=${server.token}`, server.url).href);
  const shown = (text, within = page) => within.getByText(text, { exact: true }).waitFor();
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  await shown("Connected");
  return {
    world,
    server,
    page,
    shown,
    button,
    conversation: page.getByRole("region", { name: "Conversation" }),
    visit: (name) => page.getByRole("link", { name, exact: true }).click(),
    async send(text) {
      await page.getByRole("textbox", { name: "Message" }).fill(text);
      await button("Send").click();
    },
  };
}
