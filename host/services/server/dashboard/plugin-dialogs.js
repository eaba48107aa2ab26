// The dialogs that change an installed plugin. Each shows its permissions before anything changes.

/** @import { Child } from "./dom.js" */
/** @import { GrantPicker } from "./grant-picker.js" */
/** @import { Plugin, PluginBuild } from "./plugin-types.js" */

import { request } from "./api.js";
import { element } from "./dom.js";
import { refreshFollowers } from "./followers.js";
import { openFormDialog } from "./form-dialog.js";
import { pickToGrant, pickToRevoke } from "./grant-picker.js";
import { buildName, inForce, notInForce, toolList, warningList } from "./plugin-details.js";
import { visibleLine } from "./visible.js";

/**
 * Runs `action` if the person agrees. After a failure the dialog stays, with all that was entered.
 * @param {{title: string, verb: string, action: () => Promise<unknown>, progress?: string}} options
 * @param {Child[]} children
 */
export function confirmDialog({ action, ...options }, ...children) {
  const submit = async () => {
    await action();
    refreshFollowers(["plugins"]);
  };
  return openFormDialog(
    { ...options, submit, className: "plugin-dialog", focusesCancel: true },
    element("div", { class: "dialog-body", tabindex: "0" }, ...children),
  );
}

/** @param {PluginBuild} plugin */
export function offerGrant(plugin) {
  const { name, sha256 } = plugin;
  const picker = pickToGrant(plugin);
  const action = async () => request(`plugins/${name}/grant`, { grants: picked(picker), sha256 });
  confirmDialog(
    { title: `Grant ${name} more?`, verb: "Grant", action },
    inForce(plugin.enabled ? "In force" : "When enabled", plugin),
    warningList(plugin),
    picker.root,
  );
}

/** @param {PluginBuild} plugin */
export function offerRevoke(plugin) {
  const picker = pickToRevoke(plugin);
  const action = async () => request(`plugins/${plugin.name}/revoke`, { grants: picked(picker) });
  confirmDialog(
    { title: `Revoke from ${plugin.name}?`, verb: "Revoke", action },
    element("p", "muted", "Its queued calls stop, and those that are running do not commit."),
    picker.root,
  );
}

/** @param {PluginBuild} plugin */
export function offerEnable(plugin) {
  const { name, sha256 } = plugin;
  const action = () => request(`plugins/${name}/enable`, { sha256 });
  confirmDialog(
    { title: `Enable ${name}?`, verb: "Enable", action },
    inForce("It would have", plugin),
    warningList(plugin),
    toolList(plugin),
  );
}

/** @param {Plugin} plugin */
export function offerDisable(plugin) {
  const action = () => request(`plugins/${plugin.name}/disable`, {});
  confirmDialog(
    { title: `Disable ${plugin.name}?`, verb: "Disable", action },
    element("p", "muted", "Its tools and events stop until you enable it. Its data stays."),
    plugin.manifest && inForce("In force", plugin),
  );
}

/** @param {PluginBuild} plugin */
export async function offerRollback(plugin) {
  const route = `plugins/${plugin.name}/rollback`;
  /** @type {PluginBuild} */
  const earlier = await request(route, { dry_run: true });
  const action = () => request(route, { sha256: earlier.sha256 });
  const from = earlier.sha256 === plugin.sha256 ? "its broken file" : buildName(plugin);
  confirmDialog(
    { title: `Roll ${plugin.name} back?`, verb: "Roll back", action },
    element("p", "", visibleLine(`It goes from ${from} to ${buildName(earlier)}.`)),
    inForce("It has now", plugin),
    inForce("It would have", earlier),
    notInForce(earlier),
    warningList(earlier),
    toolList(earlier),
  );
}

/** @param {GrantPicker} picker */
function picked(picker) {
  const grants = picker.picked();
  if (!Object.keys(grants).length) throw new Error("Nothing is chosen. Choose one, or cancel.");
  return grants;
}
