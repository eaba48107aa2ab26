// Installing, in two dialogs: where the plugin comes from, and then what it would be allowed.

/** @import { InstallPreview } from "./plugin-types.js" */

import { request } from "./api.js";
import { element } from "./dom.js";
import { checkbox, pickToGrant } from "./grant-picker.js";
import { buildName, inForce, toolList, warningList } from "./plugin-details.js";
import { confirmDialog } from "./plugin-dialogs.js";
import { visibleLine } from "./visible.js";
import { badge, callout, field } from "./widgets.js";

/** The server's limit. It cuts off a far larger file, and a browser then shows no reason. */
const MAX_PLUGIN_MIB = 128;

/** @typedef {(options: Record<string, unknown>) => Promise<InstallPreview>} Installer */

export function offerInstall() {
  const file = element("input", { type: "file", accept: ".wasm" });
  const address = element("input", { placeholder: "https://… or oci://…", autocapitalize: "none" });
  const name = element("input", { autocapitalize: "none" });
  const readOnly = checkbox("Read-only: it can change nothing, whatever it is granted");
  const update = checkbox(
    "It updates the plugin of its name, and keeps that one’s grants and data",
  );
  // One source at a time, so that there is no doubt which is meant.
  file.addEventListener("change", () => {
    address.value = "";
  });
  address.addEventListener("input", () => {
    file.value = "";
  });
  const action = async () => {
    const install = installer(file.files?.[0], address.value.trim(), {
      ...(name.value.trim() && { name: name.value.trim() }),
      read_only: readOnly.input.checked,
      update: update.input.checked,
    });
    const preview = await install({ dry_run: true, replace: true });
    if (dialog.open) dialog.addEventListener("close", () => offerPreviewed(preview, install));
  };
  const dialog = confirmDialog(
    { title: "Install a plugin", verb: "Review", action, progress: "Checking and compiling…" },
    field(`A .wasm file, of up to ${MAX_PLUGIN_MIB} MiB`, file),
    field(
      "Or a URL, an oci:// address, a full path on the server, or a bundled plugin’s name",
      address,
    ),
    field("Name, if not its own", name),
    readOnly.root,
    update.root,
  );
}

/**
 * @param {File | undefined} file
 * @param {string} address
 * @param {Record<string, unknown>} chosen
 * @returns {Installer}
 */
function installer(file, address, chosen) {
  if (!file && !address) throw new Error("Choose a file, or say where the plugin is.");
  if (!file) return (options) => request("plugins", { source: address, ...chosen, ...options });
  if (file.size > MAX_PLUGIN_MIB * 2 ** 20) {
    throw new Error(`${file.name} is over the limit of ${MAX_PLUGIN_MIB} MiB for a plugin.`);
  }
  return (options) => {
    const fields = Object.entries({ source: file.name, ...chosen, ...options }).map(
      ([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)],
    );
    return request(`plugins/upload?${new URLSearchParams(fields)}`, file);
  };
}

/** @param {InstallPreview} preview @param {Installer} install */
function offerPreviewed(preview, install) {
  const { name, sha256, replaces, displaces, read_only, manifest } = preview;
  const picker = pickToGrant(preview);
  const action = () => install({ sha256, replace: replaces, grants: picker.picked() });
  const inheritance = displaces
    ? `It inherits nothing from the earlier ${name}, whose grants, settings and secrets are deleted and whose data is set aside.`
    : replaces && `It replaces ${name}, and keeps its grants, settings, secrets and data.`;
  confirmDialog(
    {
      title: `Install ${name}?`,
      verb: replaces ? "Replace" : "Install",
      action,
      progress: "Installing…",
    },
    element("p", "", visibleLine(`${buildName(preview)} `), read_only && badge("read-only")),
    element("p", "muted", visibleLine(manifest.description)),
    inForce("It starts with", preview),
    inheritance && callout(inheritance, "warning"),
    warningList(preview),
    picker.root,
    toolList(preview),
    element("p", "caption", `SHA-256: ${sha256}`),
    preview.signer && element("p", "caption", visibleLine(`Signed by ${preview.signer}`)),
  );
}
