// The API's plugins and activity, as docs/reference/api.md describes them.

/** @typedef {Record<string, string[] | Record<string, string[]> | boolean>} Grants */

/** @typedef {{kind: string, value: string | null, grant: Grants}} Permission */

/** @typedef {{words: string, grant: Grants}} DescribedGrant */

/**
 * @typedef {{in_force: Permission[], not_granted: DescribedGrant[], optional: DescribedGrant[],
 *   unused: DescribedGrant[], implied: string[]}} Permissions
 */

/** @typedef {{name: string, description: string, effect: string}} Tool */

/**
 * @typedef {object} PluginBuild A build with its config, whether installed or previewed.
 * @property {string} name
 * @property {string} version
 * @property {string} sha256
 * @property {string | null} source
 * @property {string | null} signer
 * @property {boolean} enabled
 * @property {boolean} read_only
 * @property {Permissions} permissions
 * @property {string[]} warnings
 * @property {{description: string, tools: Tool[],
 *   capabilities: {files: string | null, net: string[], commands: string[]}}} manifest
 */

/** @typedef {PluginBuild & {replaces: boolean, displaces: boolean}} InstallPreview */

/**
 * A plugin that never loaded has no build.
 * @typedef {{name: string, health: "ok" | "disabled" | "failing", problem: string | null,
 *   reloads: string[], can_roll_back: boolean} & (PluginBuild | {manifest: undefined})} Plugin
 */

/**
 * @typedef {object} ActivityRecord
 * @property {"audit" | "log"} kind
 * @property {string} time
 * @property {string} call
 * @property {string} tool
 * @property {string} [agent]
 * @property {string} [decision]
 * @property {string} [check]
 * @property {string} [reason]
 * @property {unknown} [arguments]
 * @property {string[]} [changed]
 * @property {string} [folder]
 * @property {string} [thread]
 * @property {boolean} [dry_run]
 * @property {string} [level]
 * @property {string} [message]
 */

export {};
