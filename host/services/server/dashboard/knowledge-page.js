/** @import { Citation } from "./types.js" */

import { callTool, callToolPage } from "./api.js";
import { element } from "./dom.js";
import { toast } from "./notices.js";
import { page } from "./page.js";
import { pagedList } from "./paged-list.js";
import { field, form, options } from "./widgets.js";

export function knowledgePage() {
  const query = element("input", { type: "search", placeholder: "A name, a place, a habit" });
  const found = pagedList({
    async load() {
      if (query.value.trim()) return callToolPage("knowledge_search", { query: query.value });
      // An empty call, so that a disabled plugin says so before anything is typed.
      await callTool("knowledge_context", { message: "" });
      return { items: [] };
    },
    build: citationRow,
    whenEmpty: () =>
      query.value.trim()
        ? "No matches."
        : "Search the facts, contacts, procedures and journal that agents draw on.",
    follows: ["notes", "plugins"],
    className: "ledger",
  });
  found.root.ariaLive = "polite";
  const search = form(
    { class: "fields", role: "search" },
    found.restart,
    field("Search the notes", query),
    element("button", "", "Search"),
  );
  return page(
    "Knowledge",
    "What agents know about you",
    search,
    found,
    rememberForm(found.refresh),
  );
}

/** @param {() => unknown} refresh */
function rememberForm(refresh) {
  const text = element("input", {
    required: true,
    placeholder: "A sentence that makes sense alone",
  });
  // A procedure needs an approval, which nobody can be asked for here.
  const kind = element("select", "", ...options(["fact", "preference", "contact", "journal"]));
  const remember = async () => {
    const result = await callTool("knowledge_remember", { text: text.value, kind: kind.value });
    toast(result.text, "good");
    text.value = "";
    await refresh();
  };
  const fields = [field("Something to remember", text), field("Kind", kind)];
  return form("card fields", remember, ...fields, element("button", "primary", "Remember"));
}

/** @param {Citation} citation */
function citationRow({ path, heading, text }) {
  const source = element("p", "caption", heading ? `${path} (${heading})` : path);
  return element("article", "", element("div", "grown", element("p", "", text), source));
}
