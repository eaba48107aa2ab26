// The controls with which a person picks grants. Nothing is picked until they pick it.

/** @import { Child } from "./dom.js" */
/** @import { DescribedGrant, Grants, PluginBuild } from "./plugin-types.js" */

import { element, fragment } from "./dom.js";
import { permissionText, section } from "./plugin-details.js";
import { visibleLine } from "./visible.js";
import { field } from "./widgets.js";

/** @typedef {{root: Node, picked: () => Grants}} GrantPicker */

/** @param {Child} label */
export function checkbox(label) {
  const input = element("input", { type: "checkbox" });
  return { input, root: element("label", "choice", input, element("span", "", label)) };
}

/** @param {PluginBuild} build @returns {GrantPicker} */
export function pickToGrant({ permissions, manifest: { capabilities } }) {
  const requests = permissions.not_granted.map(({ words, grant }) => ({
    words: grant.read || grant.write ? `${words} in the working folder` : words,
    grant,
  }));
  const asked = choices("It asks to", requests);
  const optional = choices("You can also let it", permissions.optional);
  const kinds = [
    { key: "read", label: "A folder to read", example: "~/notes", on: capabilities.files },
    {
      key: "write",
      label: "A folder to change",
      example: "~/drafts",
      on: capabilities.files === "write",
    },
    { key: "net", label: "A host to reach", example: "example.com", on: capabilities.net.length },
    {
      key: "commands",
      label: "A command to run",
      example: "git status",
      on: capabilities.commands.length,
    },
  ];
  const typed = kinds
    .filter(({ on }) => on)
    .map(({ key, label, example }) => {
      const input = element("input", { placeholder: example, autocapitalize: "none" });
      return { key, input, root: field(label, input) };
    });
  const fields = element("div", "plugin-fields", ...typed.map(({ root }) => root));
  return {
    root: fragment([asked.root, optional.root, typed.length > 0 && section("Name one", fields)]),
    picked: () =>
      merged([
        asked.picked(),
        optional.picked(),
        ...typed
          .filter(({ input }) => input.value.trim())
          .map(({ key, input }) => ({ [key]: [input.value.trim()] })),
      ]),
  };
}

/** @param {PluginBuild} build @returns {GrantPicker} */
export function pickToRevoke({ permissions: { in_force, unused } }) {
  /** @type {Map<string, DescribedGrant>} */
  const held = new Map();
  // One grant may give several permissions, which can only go together.
  for (const permission of in_force) {
    const { label, text } = permissionText(permission);
    const key = JSON.stringify(permission.grant);
    const words = [held.get(key)?.words, `${label} ${text}`].filter(Boolean).join("; ");
    held.set(key, { words, grant: permission.grant });
  }
  const pickers = [choices("Granted", [...held.values()]), choices("With no effect", unused)];
  return {
    root: fragment(pickers.map(({ root }) => root)),
    picked: () => merged(pickers.map(({ picked }) => picked())),
  };
}

/** @param {string} title @param {DescribedGrant[]} grants @returns {GrantPicker} */
function choices(title, grants) {
  const rows = grants.map(({ words, grant }) => {
    if (Object.keys(grant).length) return { grant, ...checkbox(visibleLine(words)) };
    return {
      grant,
      input: undefined,
      root: element("p", "", visibleLine(`${words}, named below`)),
    };
  });
  return {
    root: fragment([rows.length > 0 && section(title, fragment(rows.map(({ root }) => root)))]),
    picked: () => merged(rows.filter(({ input }) => input?.checked).map(({ grant }) => grant)),
  };
}

/** @param {Grants[]} all */
function merged(all) {
  /** @type {Grants} */
  const sum = {};
  for (const [key, more] of all.flatMap(Object.entries)) {
    const known = sum[key];
    if (Array.isArray(known)) sum[key] = known.concat(more);
    else if (typeof known === "object") sum[key] = /** @type {{}} */ (merged([known, more]));
    else sum[key] = more;
  }
  return sum;
}
