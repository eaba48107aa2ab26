/** @import { Plugin, Tool } from "./types.js" */

import { requestPage } from "./api.js";
import { element } from "./dom.js";
import { pluralize } from "./format.js";
import { cardHeading, page } from "./page.js";
import { pagedList } from "./paged-list.js";
import { visible, visibleLine } from "./visible.js";
import { badge, disclosure, time } from "./widgets.js";

const HEALTH_TONES = { ok: "good", disabled: "", failing: "bad" };
/** @type {Record<string, string>} */
const EFFECT_TONES = { write: "accent", external: "warning" };

/** @type {Record<string, string>} */
const GRANTS = {
  read: "Reads",
  write: "Writes",
  net: "Reaches",
  commands: "Runs",
  publish: "Publishes",
  subscribe: "Receives",
  approved: "Starts unasked",
  timers: "set timers",
  models: "ask models",
  knowledge: "use your notes",
  asking: "ask you about each host or command that it is not granted",
};

export function pluginsPage() {
  const plugins = pagedList({
    load: () => requestPage("plugins"),
    build: pluginCard,
    whenEmpty: () => "No plugin is installed.",
    follows: ["plugins"],
    className: "stack tiles",
  });
  return page("Plugins", "Change them with the agentos plugins command", plugins);
}

/** @param {Plugin} plugin */
function pluginCard({ name, version, health, problem, reloads, source, grants, manifest }) {
  const tools = manifest?.tools.map((tool) => toolItem(name, tool)) ?? [];
  const times = reloads
    .toSorted()
    .toReversed()
    .map((timestamp) => element("li", "", time(timestamp)));
  return element(
    "article",
    { class: "card", "aria-label": name },
    cardHeading(name, badge(health, HEALTH_TONES[health])),
    manifest && element("p", "muted", visibleLine(manifest.description)),
    problem && element("p", "callout bad", visible(problem)),
    grants && grantList(grants),
    tools.length > 0 &&
      disclosure(pluralize(tools.length, "tool"), element("ul", "stack", ...tools)),
    times.length > 0 &&
      disclosure(pluralize(times.length, "reload"), element("ul", "rows", ...times)),
    element(
      "div",
      "card-footer",
      version && element("span", "", visibleLine(version)),
      source && element("span", "", visibleLine(source)),
      !times.length && element("span", "", "no reloads"),
    ),
  );
}

/** @param {NonNullable<Plugin["grants"]>} grants */
function grantList(grants) {
  const row = (/** @type {string} */ label, /** @type {(Node | string)[]} */ values) => [
    element("dt", "", label),
    element("dd", "", ...values),
  ];
  const chip = (/** @type {string} */ value) =>
    element("code", "chip", value === "." ? "working folder" : visibleLine(value));
  const entries = Object.entries(grants);
  const rows = entries.flatMap(([name, values]) =>
    Array.isArray(values) ? row(GRANTS[name] ?? name, values.map(chip)) : [],
  );
  const permissions = entries.flatMap(([name, value]) =>
    value === true ? (GRANTS[name] ?? name) : [],
  );
  if (permissions.length) rows.push(...row("May", [permissions.join(", ")]));
  return element("dl", "grants", ...(rows.length ? rows : row("Granted", ["nothing"])));
}

/** @param {string} plugin @param {Tool} tool */
function toolItem(plugin, { name, description, effect }) {
  return element(
    "li",
    "",
    element("code", "tool", `${plugin}_${name} `),
    badge(effect, EFFECT_TONES[effect]),
    element("p", "muted", visibleLine(description)),
  );
}
