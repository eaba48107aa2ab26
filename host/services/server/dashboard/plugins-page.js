/** @import { Plugin, PluginBuild } from "./plugin-types.js" */

import { activityAddress } from "./activity-page.js";
import { requestPage } from "./api.js";
import { element, fragment, icon } from "./dom.js";
import { pluralize } from "./format.js";
import { cardHeading, page } from "./page.js";
import { pagedList } from "./paged-list.js";
import { buildName, inForce, notInForce, toolList } from "./plugin-details.js";
import {
  offerDisable,
  offerEnable,
  offerGrant,
  offerRevoke,
  offerRollback,
} from "./plugin-dialogs.js";
import { offerInstall } from "./plugin-install.js";
import { visible, visibleLine } from "./visible.js";
import { badge, button, disclosure, time } from "./widgets.js";

const HEALTH_TONES = { ok: "good", disabled: "", failing: "bad" };

export function pluginsPage() {
  const plugins = pagedList({
    load: () => requestPage("plugins"),
    build: pluginCard,
    whenEmpty: () => "No plugin is installed.",
    follows: ["plugins"],
    className: "stack tiles plugins",
  });
  const install = button("primary", offerInstall, icon("plus"), "Install a plugin");
  const actions = element("div", "actions plugins", install);
  return page("Plugins", "What each can do, and whether it works", actions, plugins);
}

/** @param {Plugin} plugin */
function pluginCard(plugin) {
  const { name, health, problem, reloads } = plugin;
  const build = plugin.manifest && plugin;
  const times = reloads
    .toSorted()
    .toReversed()
    .map((timestamp) => element("li", "", time(timestamp)));
  return element(
    "article",
    { class: "card", "aria-label": name },
    cardHeading(name, build?.read_only && badge("read-only"), badge(health, HEALTH_TONES[health])),
    build && element("p", "muted", visibleLine(build.manifest.description)),
    problem && element("p", "callout bad", visible(problem)),
    build && permissions(build),
    build && toolList(build),
    times.length > 0 &&
      disclosure(pluralize(times.length, "reload"), element("ul", "rows", ...times)),
    element(
      "div",
      "card-footer",
      build && element("span", "", visibleLine(buildName(build))),
      build?.source &&
        element("span", { class: "clipped", title: build.source }, visibleLine(build.source)),
    ),
    element(
      "div",
      "actions",
      ...changeButtons(plugin),
      element("a", { class: "button", href: activityAddress({ tool: name }) }, "Its activity"),
    ),
  );
}

/** @param {PluginBuild} build */
function permissions(build) {
  if (build.enabled) return fragment([inForce("In force", build), notInForce(build)]);
  return disclosure("Nothing is in force", inForce("When enabled", build));
}

/** @param {Plugin} plugin */
function changeButtons(plugin) {
  const disable = button("", () => offerDisable(plugin), "Disable");
  if (!plugin.manifest) return [disable];
  const { in_force, unused, not_granted, optional } = plugin.permissions;
  const { files, net, commands } = plugin.manifest.capabilities;
  const canGrant = files || [net, commands, not_granted, optional].some((list) => list.length);
  return [
    canGrant && button("", () => offerGrant(plugin), "Grant"),
    in_force.length + unused.length > 0 && button("", () => offerRevoke(plugin), "Revoke"),
    plugin.enabled ? disable : button("", () => offerEnable(plugin), "Enable"),
    plugin.can_roll_back && button("", () => offerRollback(plugin), "Roll back"),
  ];
}
