/** @import { RunRecord } from "./types.js" */

import { requestPage } from "./api.js";
import { element } from "./dom.js";
import { pluralize } from "./format.js";
import { markdown } from "./markdown.js";
import { cardHeading, page, threadLink } from "./page.js";
import { pagedList } from "./paged-list.js";
import { visible, visibleLine } from "./visible.js";
import { badge, callout, disclosure, field, form, time } from "./widgets.js";

export function memoryPage() {
  const query = element("input", { type: "search", placeholder: "Words from a goal or a result" });
  let searched = "";
  const runs = pagedList({
    load: () => requestPage("memory", { query: searched }),
    build: runCard,
    whenEmpty: () => (searched ? "No run matches." : "Every turn will be remembered here."),
    follows: ["memory"],
  });
  const find = () => {
    searched = query.value;
    return runs.restart();
  };
  const search = form(
    { class: "fields", role: "search" },
    find,
    field("Search past runs", query),
    element("button", "", "Search"),
  );
  return page("Memory", "Past runs, and what was learnt from them", search, runs);
}

/** @param {RunRecord} run */
function runCard({
  time: timestamp,
  agent,
  thread,
  goal,
  results,
  ok,
  outcome,
  feedback,
  reflection,
}) {
  const calls = results.map((result) =>
    element(
      "li",
      "",
      element("code", "", visibleLine(result.call), " "),
      !result.ok && badge("failed", "bad"),
      element("p", "caption", visible(result.text)),
    ),
  );
  return element(
    "article",
    "card",
    cardHeading(goal, !ok && badge("stopped", "bad"), time(timestamp)),
    ok ? element("div", "markdown", markdown(outcome)) : callout(outcome),
    ...(feedback ?? []).map((text) => callout(text, "warning")),
    reflection && callout(`Reflection: ${reflection}`, "accent"),
    calls.length > 0 &&
      disclosure(pluralize(calls.length, "call"), element("ul", "stack", ...calls)),
    element("div", "card-footer", element("span", "", agent), threadLink(thread)),
  );
}
