/** @import { ActivityRecord, Plugin } from "./plugin-types.js" */

import { request, requestPage } from "./api.js";
import { argumentSummary } from "./arguments.js";
import { element, fragment } from "./dom.js";
import { formatFullTime } from "./format.js";
import { page, threadLink } from "./page.js";
import { pagedList } from "./paged-list.js";
import { visible, visibleLine } from "./visible.js";
import { badge, disclosure, field, form, options, time } from "./widgets.js";

/** @type {Record<string, string>} */
const DECISION_TONES = {
  refused: "bad",
  approved: "accent",
  allowed: "",
  skipped: "warning",
  reached: "accent",
  finished: "good",
  failed: "bad",
};

/** @type {Record<string, string>} */
const LEVEL_TONES = { warn: "warning", error: "bad" };

/**
 * The filter is in the address, so that a reload keeps it and a link can set it.
 * @param {Record<string, string>} filter
 */
export function activityAddress(filter) {
  const query = String(new URLSearchParams(filter));
  return query ? `#/activity/${query}` : "#/activity";
}

export function activityPage() {
  const anything = (/** @type {string} */ text) => element("option", { value: "" }, text);
  const controls = {
    tool: element("input", { type: "search", list: "activity-tools", autocapitalize: "none" }),
    agent: element("input", { type: "search", list: "activity-agents", autocapitalize: "none" }),
    decision: element("select", "", anything("Any"), ...options(Object.keys(DECISION_TONES))),
    kind: element(
      "select",
      "",
      anything("Everything"),
      element("option", { value: "audit" }, "Audit trail"),
      element("option", { value: "log" }, "Plugins’ logs"),
    ),
  };
  const given = new URLSearchParams(location.hash.split("/")[2]);
  for (const [key, control] of Object.entries(controls)) control.value = given.get(key) ?? "";
  const readFilter = () =>
    Object.fromEntries(
      Object.entries(controls)
        .map(([key, control]) => [key, control.value.trim()])
        .filter(([, value]) => value),
    );
  let filter = readFilter();
  const records = pagedList({
    load: () => requestPage("activity", filter),
    build: recordRow,
    whenEmpty: () =>
      Object.keys(filter).length ? "Nothing matches." : "Every call will be recorded here.",
    follows: ["activity"],
    className: "ledger activity",
  });
  const apply = () => {
    filter = readFilter();
    history.replaceState(null, "", activityAddress(filter));
    return records.restart();
  };
  const filters = form(
    { class: "fields activity", role: "search" },
    apply,
    field("Tool or plugin", controls.tool),
    field("Agent", controls.agent),
    field("Decision", controls.decision),
    field("Show", controls.kind),
    element("button", "", "Filter"),
    suggestions("activity-tools", toolNames()),
    suggestions("activity-agents", agentNames()),
  );
  for (const select of [controls.decision, controls.kind]) select.addEventListener("change", apply);
  return page("Activity", "The audit trail and plugins’ logs", filters, records);
}

/** Asks for the plugins, since listing the tools would start every MCP server. */
async function toolNames() {
  /** @type {Plugin[]} */
  const plugins = await request("plugins");
  return plugins.flatMap(({ name, manifest }) => [
    name,
    ...(manifest?.tools.map((tool) => `${name}_${tool.name}`) ?? []),
  ]);
}

async function agentNames() {
  /** @type {{name: string}[]} */
  const agents = await request("agents");
  return agents.map(({ name }) => name);
}

/** @param {string} id @param {Promise<string[]>} names */
function suggestions(id, names) {
  const list = element("datalist", { id });
  // Any name can be typed without them, and the list says so if the server is down.
  names.then((all) => list.append(fragment(options(all)))).catch(() => list.remove());
  return list;
}

/** @param {ActivityRecord} record */
function recordRow(record) {
  const { kind, decision = "", level = "", tool, agent } = record;
  const text = record.message ?? record.reason;
  return element(
    "article",
    "",
    element(
      "div",
      "activity-heading",
      kind === "log"
        ? badge(`log: ${level}`, LEVEL_TONES[level])
        : badge(decision, DECISION_TONES[decision]),
      element("code", "", visibleLine(tool)),
      kind === "audit" && element("code", "muted clipped", argumentSummary(record.arguments)),
      agent && element("span", "muted", visibleLine(agent)),
      record.dry_run && badge("dry run"),
      time(record.time),
    ),
    text && element("p", "activity-text", visible(text)),
    kind === "audit" && disclosure("Details", details(record)),
  );
}

/** @param {ActivityRecord} record */
function details({ time: timestamp, call, check, folder, changed, thread, arguments: args }) {
  const facts = {
    Time: [formatFullTime(timestamp)],
    Call: [call],
    Check: check && [check],
    Folder: folder && [folder],
    Changed: changed,
  };
  const rows = Object.entries(facts).flatMap(([label, values]) =>
    values
      ? [
          element("dt", "", label),
          element("dd", "", ...values.map((it) => element("span", "chip", visibleLine(it)))),
        ]
      : [],
  );
  return element(
    "div",
    "stack",
    element("pre", "block", visible(JSON.stringify(args ?? {}, null, 2))),
    element("dl", "grants", ...rows),
    thread && threadLink(thread),
  );
}
