// The Plugins and Activity views, in a real browser.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { follow } from "./browser.js";
import { openDashboard } from "./dashboard-support.js";
import { eventually } from "./support.js";

const MIN_TARGET_PIXELS = 44;

async function openPlugins(t, options) {
  const dashboard = await openDashboard(t, options);
  const { page, button, visit } = dashboard;
  await visit("Plugins");
  const card = (name) => page.getByRole("article", { name, exact: true });
  await card("web").waitFor();
  const dialog = page.getByRole("dialog");
  return {
    ...dashboard,
    card,
    dialog,
    /** Waits until a group of permissions reads like this. */
    lists: (within, name, expected) =>
      eventually(async () => {
        const cells = within.getByRole("group", { name, exact: true }).locator("dt, .chip, li");
        return (await cells.allTextContents()).join(" | ") === expected;
      }),
    async confirm(verb) {
      await button(verb, dialog).click();
      await dialog.waitFor({ state: "detached" });
    },
    async review(file) {
      await button("Install a plugin").click();
      await dialog.getByLabel("A .wasm file").setInputFiles(file);
    },
  };
}

function configure(world, plugin, config) {
  world.write(`${world.home}/plugins/${plugin}/config.yaml`, JSON.stringify(config));
}

/** Returns another build of a bundled plugin, with a custom section of this many bytes. */
function padded(world, plugin, length) {
  const size = [0, 7, 14, 21].map((shift) => ((length >> shift) & 127) | (shift < 21 ? 128 : 0));
  const wasm = fs.readFileSync(`${world.home}/plugins/${plugin}/plugin.wasm`);
  return Buffer.concat([wasm, Buffer.from([0, ...size]), Buffer.alloc(length)]);
}

async function listen(t, handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("a wrong setting shows as failing in a fresh server, and as ok once it is mended", async (t) => {
  const { world, card, shown } = await openPlugins(t, {
    async prepare(world) {
      await world.run("plugins", "list");
      configure(world, "knowledge", { settings: { language: "klingon" } });
    },
  });
  await shown("failing", card("knowledge"));
  await card("knowledge").getByText('settings.language is wrong: "klingon"').waitFor();
  configure(world, "knowledge", { settings: { language: "french" } });
  await shown("ok", card("knowledge"));
});

test("a search engine that fails shows until a search works again", async (t) => {
  let answer = "<html>";
  const searxng = await listen(t, (_, response) => response.end(answer));
  const { world, card, shown } = await openPlugins(t);
  configure(world, "web", { grants: { net: ["127.0.0.1"] }, settings: { searxng } });
  await assert.rejects(world.run("call", "web_search", "query=otters"));
  await shown("failing", card("web"));
  await card("web").getByText("did not answer with search results").waitFor();
  answer = '{"results": []}';
  await world.run("call", "web_search", "query=otters");
  await shown("ok", card("web"));
});

test("what is in force follows the command line and an editor, also after a reconnect", async (t) => {
  const { world, server, card, shown, lists } = await openPlugins(t);
  const files = card("files");
  await lists(files, "In force", "Writes | working folder");
  configure(world, "files", { read_only: true, grants: { write: ["."], timers: true } });
  await lists(files, "In force", "Reads | working folder");
  await lists(files, "Granted, with no effect", "--allow-timers");
  await shown("read-only", files);
  await world.run("plugins", "revoke", "files");
  await lists(files, "Asked for, not granted", "read files");
  await shown("No permissions.", files);

  world.write(`${world.home}/plugins/files/config.yaml`, "grants: [");
  await shown("failing", files);
  await server.stop();
  await shown("Reconnecting…");
  configure(world, "files", { enabled: false });
  await world.serve("--port", new URL(server.url).port);
  await shown("disabled", files);
  await shown("Nothing is in force", files);
});

test("grant, revoke, disable and enable show the permissions first, and reach another tab", async (t) => {
  const { world, server, page, card, dialog, button, shown, lists, confirm } = await openPlugins(t);
  const other = await page.context().newPage();
  await other.goto(new URL(`/#token=${server.token}`, server.url).href);
  await follow(other.getByRole("link", { name: "Plugins" }));
  const mirror = other.getByRole("article", { name: "files" });
  const write = () => world.run("call", "files_write", "path=a.txt", "content=a");

  await button("Revoke", card("files")).click();
  await button("Revoke", dialog).click();
  await dialog.getByRole("alert").getByText("Nothing is chosen").waitFor();
  await dialog.getByLabel("Writes working folder").check();
  await confirm("Revoke");
  await shown("No permissions.", mirror);
  await assert.rejects(write());

  await button("Grant", card("files")).click();
  await dialog.getByLabel("delete files in the working folder").check();
  await dialog.getByLabel("A folder to read").fill("~/notes");
  await confirm("Grant");
  await lists(mirror, "In force", "Reads | ~/notes | Writes | working folder");
  await write();

  await button("Disable", card("files")).click();
  await confirm("Disable");
  await shown("disabled", mirror);
  await button("Enable", card("files")).click();
  await lists(dialog, "It would have", "Reads | ~/notes | Writes | working folder");
  await confirm("Enable");
  await shown("ok", mirror);

  await button("Grant", card("web")).click();
  await dialog.getByLabel("A host to reach").fill("a/b");
  await button("Grant", dialog).click();
  await dialog.getByRole("alert").getByText("is not a host").waitFor();
  assert.equal(await dialog.getByLabel("A host to reach").inputValue(), "a/b");
});

test("a large file is reviewed, installed, updated and rolled back", async (t) => {
  const { world, card, dialog, button, shown, lists, confirm, review } = await openPlugins(t);
  const sha256 = async () =>
    JSON.parse((await world.run("plugins", "inspect", "copy", "--json")).stdout).sha256;
  const file = (buffer) => ({ name: "a.wasm", mimeType: "application/wasm", buffer });

  await review(file(Buffer.from("not a plugin")));
  await button("Review", dialog).click();
  await dialog.getByRole("alert").getByText("cannot install a.wasm").waitFor();
  await dialog.getByLabel("A .wasm file").setInputFiles(file(padded(world, "llm", 20 << 20)));
  await dialog.getByLabel("Name, if not").fill("copy");
  await button("Review", dialog).click();
  await dialog.getByLabel("use your models").check();
  assert.ok(!world.exists(`${world.home}/plugins/copy`));
  await confirm("Install");
  await lists(card("copy"), "In force", "May | ask models");
  const first = await sha256();

  await review(file(padded(world, "calculator", 1)));
  await dialog.getByLabel("Name, if not").fill("copy");
  await dialog.getByLabel("It updates the plugin").check();
  await button("Review", dialog).click();
  await dialog.getByText("keeps its grants").waitFor();
  await confirm("Replace");
  await lists(card("copy"), "Granted, with no effect", "--allow-models");

  await button("Roll back", card("copy")).click();
  await lists(dialog, "It would have", "May | ask models");
  assert.notEqual(await sha256(), first);
  await confirm("Roll back");
  assert.equal(await sha256(), first);

  world.write(`${world.home}/plugins/copy/plugin.wasm`, "broken");
  await shown("failing", card("copy"));
  await button("Roll back", card("copy")).click();
  await confirm("Roll back");
  await shown("ok", card("copy"));
  assert.equal(await sha256(), first);
});

test("a download that changes after its review is not installed", async (t) => {
  const { world, dialog, button } = await openPlugins(t);
  let downloads = 0;
  const url = await listen(t, (_, reply) => reply.end(padded(world, "calculator", ++downloads)));
  await button("Install a plugin").click();
  await dialog.getByLabel("Or a URL").fill(`${url}/calculator.wasm`);
  await button("Review", dialog).click();
  await dialog.getByText("It inherits nothing from the earlier calculator").waitFor();
  await button("Replace", dialog).click();
  await dialog.getByRole("alert").getByText("not the file that you expected").waitFor();
  assert.match(world.read(`${world.home}/plugins/calculator/config.yaml`), /source: bundled/);
});

test("activity is live, shows text as text, and keeps its filter and its place", async (t) => {
  const line = (number) => {
    const time = new Date(1e12 + number).toISOString();
    const agent = number === 19_003 ? "researcher" : "assistant";
    const record = { time, call: `c${number}`, tool: "old_tool", decision: "finished", agent };
    return `${JSON.stringify({ ...record, arguments: { text: "x".repeat(100) } })}\n`;
  };
  const markup = "<img src=x onerror=alert(1)>";
  const { world, page, card, button, shown } = await openPlugins(t, {
    prepare(world) {
      for (let file = 0; file < 8; file++) {
        const lines = Array.from({ length: 19_000 }, (_, index) => line(file * 19_000 + index));
        world.write(`${world.home}/audit/00000${file + 1}.jsonl`, lines.join(""));
      }
      const payload = { id: "c1", tool: "files_read", level: "warn", message: markup };
      const event = { time: "2020-01-01T00:00:00Z", topic: "tool.log", payload };
      world.write(`${world.home}/events/000001.jsonl`, `${JSON.stringify(event)}\n`);
    },
  });
  const rows = page.getByRole("main").getByRole("article");
  const hasRows = (count) => eventually(async () => (await rows.count()) === count);
  await follow(card("files").getByRole("link", { name: "Its activity" }));
  await shown(markup);
  await assert.rejects(world.run("call", "files_read", "path=.env"));
  await shown("refused", rows.first());
  await page.getByLabel("Decision").selectOption("refused");
  await hasRows(1);
  await page.reload();
  await rows.getByText("hidden pattern").waitFor();
  await hasRows(1);

  await page.getByLabel("Tool or plugin").fill("");
  await page.getByLabel("Agent").fill("researcher");
  await page.getByLabel("Decision").selectOption("finished");
  await shown("researcher", rows);
  await page.getByLabel("Agent").fill("");
  await page.getByLabel("Decision").selectOption("");
  await hasRows(50);
  await button("Show more").click();
  await hasRows(100);
  await rows.nth(70).getByText("Details").click();
  const opened = page.locator("details[open]");
  const before = await opened.boundingBox();
  await world.run("call", "calculator_eval", "expression=1");
  await shown("calculator_eval", rows.first());
  assert.equal(await rows.count(), 100);
  assert.ok(Math.abs((await opened.boundingBox()).y - before.y) < 2);
});

test("on a phone every target can be tapped, and nothing scrolls sideways", async (t) => {
  const { world, page, card, dialog, button } = await openPlugins(t);
  await assert.rejects(world.run("call", "files_read", `path=${"long".repeat(50)}`));
  await page.setViewportSize({ width: 375, height: 667 });
  const check = async (within) => {
    const sizes = await within
      .locator("button, a, select, summary, input:not([type=checkbox]), label:has([type=checkbox])")
      .filter({ visible: true })
      .evaluateAll((all) => all.map((it) => [it.outerHTML, it.offsetWidth, it.offsetHeight]));
    assert.ok(sizes.length > 1);
    const isSmall = ([, ...sides]) => Math.min(...sides) < MIN_TARGET_PIXELS;
    assert.deepEqual(sizes.filter(isSmall), []);
    const overflows = await page
      .locator("html, .scroller, dialog, .dialog-body")
      .evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth).length);
    assert.equal(overflows, 0);
  };
  const main = page.getByRole("main");
  await check(main);
  for (const opener of [
    button("Install a plugin"),
    button("Grant", card("shell")),
    button("Revoke", card("knowledge")),
  ]) {
    await opener.click();
    await check(dialog);
    await button("Cancel", dialog).click();
    await dialog.waitFor({ state: "detached" });
  }
  await follow(card("files").getByRole("link", { name: "Its activity" }));
  await main.getByText("Details").first().click();
  await check(main);
});
