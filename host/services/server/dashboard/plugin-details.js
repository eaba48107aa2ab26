// What a plugin is and may do, as its card and every dialog about it show it.

/** @import { Child } from "./dom.js" */
/** @import { DescribedGrant, Permission, PluginBuild } from "./plugin-types.js" */

import { element, fragment } from "./dom.js";
import { pluralize } from "./format.js";
import { visibleLine } from "./visible.js";
import { badge, callout, disclosure } from "./widgets.js";

/** Enough of a digest to tell two builds apart by eye. */
const SHORT_DIGEST_LENGTH = 12;

/** @type {Record<string, string>} */
const EFFECT_TONES = { write: "accent", external: "warning" };

/** @type {Record<string, string>} */
const LABELS = {
  read: "Reads",
  write: "Writes",
  net: "Reaches",
  command: "Runs outside",
  "confined-command": "Runs confined",
  call: "Calls the tools",
  publish: "Publishes",
  subscribe: "Receives",
  approved: "Tools that need no approval",
};

/** @type {Record<string, string>} */
const SWITCHES = {
  timers: "set timers",
  models: "ask models",
  "read-notes": "read your notes",
  "write-notes": "read and change your notes",
  asking: "ask you about each host or command that it is not granted",
};

/** @param {Permission} permission */
export function permissionText({ kind, value }) {
  if (value === null) return { label: "May", text: SWITCHES[kind] ?? kind };
  const isPath = kind === "read" || kind === "write";
  const text =
    isPath && value === "." ? "working folder" : !isPath && value === "*" ? "any" : value;
  return { label: LABELS[kind] ?? kind, text };
}

/** @param {PluginBuild} build */
export function buildName({ version, sha256 }) {
  return `${version} (${sha256.slice(0, SHORT_DIGEST_LENGTH)})`.trim();
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  const attributes = { class: "plugin-section", role: "group", "aria-label": title };
  return element("div", attributes, element("h3", "eyebrow", title), ...children);
}

/** @param {string} title @param {PluginBuild} build */
export function inForce(title, { permissions: { in_force, implied } }) {
  /** @type {Map<string, Set<string>>} */
  const groups = new Map();
  for (const { label, text } of in_force.map(permissionText)) {
    groups.set(label, (groups.get(label) ?? new Set()).add(text));
  }
  const chip = (/** @type {string} */ text) => element("span", "chip", visibleLine(text));
  const rows = [...groups].flatMap(([label, texts]) => [
    element("dt", "", label),
    element("dd", "", fragment([...texts].map(chip))),
  ]);
  return section(
    title,
    rows.length ? element("dl", "grants", ...rows) : element("p", "", "No permissions."),
    implied.length > 0 &&
      element("p", "caption", visibleLine(`With no grant, it can ${implied.join("; ")}.`)),
  );
}

/** @param {PluginBuild} build */
export function notInForce({ permissions: { not_granted, unused } }) {
  const list = (/** @type {DescribedGrant[]} */ grants) =>
    element("ul", "muted", fragment(grants.map((it) => element("li", "", visibleLine(it.words)))));
  return fragment([
    not_granted.length > 0 && section("Asked for, not granted", list(not_granted)),
    unused.length > 0 && section("Granted, with no effect", list(unused)),
  ]);
}

/** @param {PluginBuild} build */
export function warningList({ warnings }) {
  return fragment(warnings.map((text) => callout(text, "warning")));
}

/** @param {PluginBuild} build */
export function toolList({ name: plugin, manifest: { tools } }) {
  const items = tools.map(({ name, description, effect }) =>
    element(
      "li",
      "",
      element("code", "tool", `${plugin}_${name} `),
      badge(effect, EFFECT_TONES[effect]),
      element("p", "muted", visibleLine(description)),
    ),
  );
  const list = element("ul", "stack", fragment(items));
  return tools.length > 0 && disclosure(pluralize(tools.length, "tool"), list);
}
