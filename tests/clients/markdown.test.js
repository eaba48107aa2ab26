// How the dashboard draws a reply's Markdown, which is untrusted.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { follow } from "./browser.js";
import { openDashboard } from "./dashboard-support.js";

/** The page's processor time for all the draws of one reply, with room for a slow machine. */
const MAX_BUSY_SECONDS = 10;

test("markup in a message or a reply stays text, and Markdown is drawn", async (t) => {
  const markup = '<script>window.ran = true</script><img src="/x" onerror="window.ran = true">';
  const reply = [
    markup,
    "[bad](javascript:window.ran=true) ![image](https://example.com/a.png) `a_b` **bold** snake_case_name",
    "1. one\n   - inner\n2. two",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "```html\n</pre><script>\n```",
  ];
  const { page, conversation, shown, send } = await openDashboard(t, {
    answer: () => [reply.join("\n\n")],
  });
  const check = async () => {
    const drawn = page.locator(".reply");
    await shown("</pre><script>", drawn);
    assert.deepEqual(await drawn.locator("> p").allTextContents(), [
      markup,
      "[bad](javascript:window.ran=true) image a_b bold snake_case_name",
    ]);
    await shown(markup, page.locator(".message"));
    const links = await drawn.locator("a").evaluateAll((all) => all.map((link) => link.href));
    assert.deepEqual(links, ["https://example.com/a.png"]);
    const marked = await drawn.locator("code, strong, ol ul li, td").allTextContents();
    assert.deepEqual(marked, ["a_b", "bold", "inner", "1", "2"]);
    assert.equal(await conversation.locator("script, img").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  };
  await send(markup);
  await conversation.getByText("120 tokens").waitFor();
  await check();
  await page.reload();
  await check();
});

test("only web addresses become links, and code and addresses hide nothing", async (t) => {
  const text = [
    "[a](data:text/html,x) [b](/api/status) [c](//a.test) <mailto:d@a.test> ![e](file:///e.png)",
    "www.a.test f@a.test ftp://a.test <b>g</b> <!-- h --> &#x202e; [i]",
    "[i]: /definition",
  ];
  const reply = [
    ...text,
    "[empty]() ![blank]()",
    "[label](HTTP://a.test/1) ![](https://a.test/2) <https://xn--80a.test/%41> https://a.test/\u202e3.",
    "`a\u200bb`",
    "```\nc\u202e\u001b\0\rd\r\n```",
  ];
  const { page, conversation, send } = await openDashboard(t, {
    answer: () => [reply.join("\n\n")],
  });
  await send("Link");
  await conversation.getByText("120 tokens").waitFor();
  assert.deepEqual(await page.locator(".reply > *").allTextContents(), [
    ...text,
    "empty blank",
    "label https://a.test/2 https://xn--80a.test/%41 https://a.test/U+202E3.",
    "aU+200Bb",
    "cU+202EU+001BU+0000CRd",
  ]);
  const links = await page
    .locator(".reply a")
    .evaluateAll((all) => all.map(({ href, rel }) => `${href} ${rel}`));
  assert.deepEqual(links, [
    "http://a.test/1 noopener noreferrer",
    "https://a.test/2 noopener noreferrer",
    "https://xn--80a.test/%41 noopener noreferrer",
    "https://a.test/%E2%80%AE3 noopener noreferrer",
  ]);
  assert.equal(await conversation.locator("img").count(), 0);
});

test("hostile Markdown streams in without freezing the page, and loses no text", async (t) => {
  const verbatim = [
    `a${"*".repeat(50_000)}`,
    "[".repeat(50_000),
    "[a](".repeat(10_000),
    `${"*".repeat(2000)}a${"*".repeat(2000)}`,
    `${">".repeat(20_000)}a`,
    `${"- ".repeat(20_000)}a`,
    // Each quote makes the parser look at all the lines that are left.
    "> a\n> ```\nb\n".repeat(15_000),
    // A million cells.
    `${"|a".repeat(1000)}\n${"|-".repeat(1000)}\n${"a\n".repeat(1000)}`,
    "*a* ".repeat(45_000),
  ];
  const cases = [
    ...verbatim.map((reply) => [reply, reply]),
    [`\`${"\u202e".repeat(50_000)}\``, `\`${"U+202E".repeat(50_000)}\``],
    // These are just within the limits.
    [`\`\`\`\n${"\u202e".repeat(30_000)}`, "U+202E".repeat(30_000)],
    ["*1* ".repeat(4900), "1 ".repeat(4900).trim()],
  ];
  const pending = cases.map(([reply]) => reply);
  async function* answer() {
    const reply = pending.shift();
    const size = Math.ceil(reply.length / 10);
    for (let start = 0; start < reply.length; start += size) {
      yield reply.slice(start, start + size);
      await delay(20);
    }
  }
  const { page, conversation, send } = await openDashboard(t, { answer });
  // Processor time, which other work on the machine does not add to.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busySeconds = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "TaskDuration").value;
  };
  for (const [reply, expected] of cases) {
    // A thread of its own, since all the replies together would not fit the model's window.
    await follow(page.getByRole("link", { name: "New thread", exact: true }).first());
    await conversation.getByText("What shall we work on?").waitFor();
    const before = await busySeconds();
    await send("Go");
    await conversation.getByText("120 tokens").waitFor();
    const drawn = await page.locator(".reply").textContent();
    assert.ok(drawn === expected, `${reply.slice(0, 20)} became ${drawn.slice(0, 20)}`);
    const busy = (await busySeconds()) - before;
    assert.ok(busy < MAX_BUSY_SECONDS, `${reply.slice(0, 20)} took ${busy} s`);
  }
});
