import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { assertTappable, listed, openView, PHONE } from "./personal-support.js";

const file = (world, name = "facts.md") => `${world.home}/knowledge/${name}`;
const withFacts = (...facts) => ({
  prepare: (world) => world.write(file(world), `# Facts\n\n- ${facts.join("\n- ")}\n`),
});

async function search(page, query) {
  await page.getByRole("searchbox").fill(query);
  await page.keyboard.press("Enter");
}

test("notes are listed, added, found, edited and deleted", async (t) => {
  const facts = withFacts("Wifi is slow\n  since <b>May</b>");
  const { world, page, dialog, shown, button, openTab } = await openView(t, "Knowledge", facts);
  const tab = await openTab();
  const wifi = "Wifi is slow\n  since <b>May</b>";
  await listed(tab, "notes", [wifi]);
  await page.getByRole("textbox", { name: "Something to remember" }).fill("Ana is my sister");
  await button("Remember").click();
  await shown("Remembered in facts.md.");
  await listed(tab, "notes", [wifi, "Ana is my sister"]);

  await search(page, "sisters");
  await listed(page, "notes", ["Ana is my sister"]);
  await button("Delete Ana is my sister").click();
  await button("Delete", dialog).click();
  await shown("No matches.");
  await page.getByRole("searchbox").fill("");
  await page.getByRole("button", { name: "Edit Wifi" }).click();
  await dialog.getByRole("textbox").fill(wifi.replace("slow", "fast"));
  await button("Save").click();
  await listed(tab, "notes", [wifi.replace("slow", "fast")]);
  assert.equal(world.read(file(world)), "# Facts\n\n- Wifi is fast\n  since <b>May</b>\n");
});

test("a procedure is added and edited", async (t) => {
  const { world, page, dialog, button } = await openView(t, "Knowledge");
  await page.getByRole("textbox", { name: "Something to remember" }).fill("Test, then ship");
  await page.getByLabel("Kind").selectOption("procedure");
  await button("Remember").click();
  await button("Edit Test, then ship").click();
  await dialog.getByRole("textbox").fill("Test twice, then ship");
  await button("Save").click();
  await listed(page, "notes", ["Test twice, then ship"]);
  assert.match(world.read(file(world, "procedures.md")), /Test twice/);
});

test("a stale edit or deletion leaves the newer note", async (t) => {
  const { world, page, dialog, button, call } = await openView(t, "Knowledge", withFacts("Tea"));
  const refusal = dialog.getByText("That note was changed or deleted elsewhere");
  await button("Edit Tea").click();
  // It keeps every word of the old note, so words alone would still find it.
  await call("knowledge_update", { entry: "Tea", text: "Tea with milk" });
  await dialog.getByRole("textbox").fill("Coffee");
  await button("Save").click();
  await refusal.waitFor();
  assert.equal(await dialog.getByRole("textbox").inputValue(), "Coffee");
  await button("Cancel").click();

  await button("Delete Tea with milk").click();
  await call("knowledge_update", { entry: "Tea", text: "Tea with milk and honey" });
  await button("Delete", dialog).click();
  await refusal.waitFor();
  await listed(page, "notes", ["Tea with milk and honey"]);
  assert.equal(world.read(file(world)), "# Facts\n\n- Tea with milk and honey\n");
});

test("notes come a page at a time, with warnings, and keep their place", async (t) => {
  const notes = Array.from({ length: 55 }, (_, number) => `Otter ${number}: [1 more.]`);
  const prepare = (world) => {
    world.write(file(world, "a: b.md"), `# Pets (wild): all\n\n- ${notes.join("\n- ")}\n`);
    world.write(file(world, "huge.md"), "x".repeat(9 << 20));
  };
  const { page, main, dialog, shown, button, call } = await openView(t, "Knowledge", { prepare });
  await listed(page, "notes", notes.slice(0, 50));
  await shown("Skipped huge.md: over 8 MiB", main);
  assert.equal(await main.locator(".caption").first().textContent(), "a: b.md (Pets (wild): all)");
  await button("Show more").click();
  await button(`Delete ${notes.pop()}`).click();
  await button("Delete", dialog).click();
  await listed(page, "notes", notes);

  await search(page, "otter");
  await listed(page, "notes", notes.slice(0, 10));
  await button("Show more").click();
  await listed(page, "notes", notes.slice(0, 20));
  await page.getByRole("searchbox").fill("half a quer");
  await call("knowledge_forget", { entry: notes.shift() });
  await listed(page, "notes", notes.slice(0, 20));
});

test("a search finds a note by its meaning, with a real embedding model", async (t) => {
  const model = `${process.env.AGENTOS_TEST_MODELS}/minilm`;
  const files = ["modules.json", "1_Pooling/config.json", "tokenizer_config.json"];
  const source = "sentence-transformers/all-MiniLM-L6-v2";
  await promisify(execFile)(process.env.AGENTOS_TEST_DOWNLOAD, [model, source, ...files]);
  const facts = withFacts("Rent is paid monthly", "I own a golden retriever", "Ana plays violin");

  const byWords = await openView(t, "Knowledge", facts);
  await search(byWords.page, "dog");
  await byWords.shown("No matches.");

  const config = { local_models: { "all-minilm": model } };
  const { page } = await openView(t, "Knowledge", { ...facts, config });
  await search(page, "dog");
  await listed(page, "notes", ["I own a golden retriever"]);
});

test("on a phone, a note's controls are large enough to tap", async (t) => {
  const { page, main, dialog, button } = await openView(t, "Knowledge", withFacts("Tea"));
  await page.setViewportSize(PHONE);
  await listed(page, "notes", ["Tea"]);
  await assertTappable(main);
  await button("Edit Tea").click();
  await assertTappable(dialog);
});

test("a note that has copies is edited and deleted alone", async (t) => {
  const facts = withFacts(
    "Took the pill",
    "Tuesday",
    "Took the pill",
    "Wednesday",
    "Took the pill",
  );
  const { world, page, dialog, button, shown } = await openView(t, "Knowledge", facts);
  await button("Edit Took the pill").last().click();
  await dialog.getByRole("textbox").fill("Forgot it");
  await button("Save").click();
  await shown("Forgot it", page.getByRole("main"));
  await button("Delete Took the pill").last().click();
  await button("Delete", dialog).click();
  await listed(page, "notes", ["Took the pill", "Tuesday", "Wednesday", "Forgot it"]);
  assert.equal(
    world.read(file(world)),
    "# Facts\n\n- Took the pill\n- Tuesday\n- Wednesday\n- Forgot it\n",
  );
});
