// The JSON of tasks, notes and the inbox. Only the type checker loads this file.

/**
 * @typedef {{id: number, title: string, status: "open" | "overdue" | "done", agent: string | null,
 *   due: string | null, repeat: string | null, zone: string | null, occurrence: string | null,
 *   revision: string, warnings?: string[]}} Task
 */

/**
 * @typedef {{id: string, time: string, source: string, text: string, thread: string | null,
 *   seen: boolean}} InboxItem
 */

/** @typedef {{path: string, heading: string | null, text: string, line?: number}} Note */
/** @typedef {{path: string, added: boolean, similar: Note[]}} RememberedNote */

export {};
