// The server's JSON, as far as the dashboard reads it. Only the type checker loads this file.

/** @typedef {{code: string, message: string}} Failure */
/** @typedef {{version: string, workspace: string, folder: string}} Status */
/** @typedef {{id: string, title: string, folder: string, updated: string}} Thread */
/** @typedef {{name: string, state: string}} Agent */
/** @typedef {{model: string, remote?: string | null}} Model */
/** @typedef {{input_tokens: number, output_tokens: number}} Usage */
/** @typedef {{id: string, tool: string, arguments: unknown}} Call */
/** @typedef {{path: string, kind: "created" | "modified" | "deleted", diff?: string}} Change */
/** @typedef {{content?: Content[], changes?: Change[], error?: Failure}} Outcome */
/** @typedef {Outcome & {ok: boolean, text: string}} Result */
/** @typedef {{call: Call, reason: string, changes: Change[], always: string | null}} Approval */
/** @typedef {"once" | "always" | "deny"} Decision */
/** @typedef {{tool: string, arguments: unknown, why?: string}} Step */
/** @typedef {{met: boolean, text: string}} Verdict */
/** @typedef {{time: string, source: string, text: string, thread: string | null}} InboxItem */

/**
 * @typedef {{entry: HistoryEntry, changes: Change[], lost: string[], merged: string[],
 *   overwritten: string[], rescued: string | null, shown: string | null, oversized: boolean}} Undone
 */

/**
 * @typedef {{type: "text", text: string}
 *   | {type: "data", data: unknown}
 *   | {type: "media", mime_type: string, base64: string}} Content
 */

/**
 * @typedef {{role: "user", text: string}
 *   | {role: "assistant", agent: string, model: string, parts: Part[]}
 *   | {role: "tool", id: string, content?: Content[], error?: Failure}} Message
 */

/**
 * @typedef {{type: "text", text: string}
 *   | {type: "reasoning", text: string}
 *   | {type: "call"} & Call} Part
 */

/**
 * @typedef {{time: string} & ({type: "thread"}
 *   | {type: "turn", dry_run?: string}
 *   | {type: "message"} & Message
 *   | {type: "note", text: string}
 *   | {type: "handoff", from: string, to: string}
 *   | {type: "worker", agent: string, message: Message}
 *   | {type: "compaction"})} Line
 */

/**
 * @typedef {object} LoggedCall
 * @property {string} id
 * @property {string} started
 * @property {string} ended
 * @property {Change[]} changes Without diffs.
 * @property {number | null} [undo]
 */

/**
 * @typedef {{ok: true, undo: number | null, text: string, usage: Usage}
 *   | {ok: false, undo: number | null, error: Failure}} Ending
 */

/**
 * @typedef {{
 *   "workspace.message_received": {text: string},
 *   "agent.turn_started": {agent: string, model: Model},
 *   "agent.speaker_changed": {agent: string, model: Model},
 *   "agent.model_changed": {agent: string, model: Model},
 *   "agent.handoff_requested": {from: string, to: string},
 *   "agent.worker_started": {call: string, agent: string},
 *   "model.text": {text: string},
 *   "model.reasoning": {text: string},
 *   "model.retrying": {reason: string},
 *   "model.progress": {text: string},
 *   "model.question": {text: string},
 *   "tool.started": {call: Call},
 *   "tool.progress": {id: string, done: number, total: number | null, message: string},
 *   "tool.output": {id: string, text: string},
 *   "tool.finished": {call: Call, result: Result},
 *   "tool.failed": {call: Call, result: Result},
 *   "tool.approval_requested": Approval,
 *   "question.answered": {question: string, decision: Decision},
 *   "goal.planned": {steps: Step[]},
 *   "goal.simulating": unknown,
 *   "goal.executing": unknown,
 *   "goal.plan_rejected": {reason: string},
 *   "goal.judged": Verdict,
 *   "system.notice": {text: string},
 *   "turn.ended": Ending,
 * }} Payloads
 */

/**
 * @typedef {{thread: string, turn: string, cursor: unknown, id: string, time: string}
 *   & {[Topic in keyof Payloads]: {topic: Topic, payload: Payloads[Topic]}}[keyof Payloads]
 * } TurnEvent
 */

/**
 * @typedef {object} HistoryEntry
 * @property {number} id
 * @property {string} time
 * @property {string[]} calls
 * @property {Change[]} changes
 * @property {string[]} external
 * @property {boolean} background
 * @property {number | null} undoes
 * @property {boolean} undone
 */

/**
 * @typedef {object} Plan
 * @property {Step[]} steps
 * @property {({Ok: string} | {Err: Failure})[]} results
 * @property {string} [rejected]
 * @property {Verdict} [verdict]
 */

/**
 * @typedef {object} Goal
 * @property {string} id
 * @property {string} status
 * @property {string} updated
 * @property {string} text
 * @property {string} agent
 * @property {string} thread
 * @property {Plan[]} plans
 * @property {boolean} [dry_run]
 * @property {Failure} [error]
 */

/**
 * @typedef {object} Run
 * @property {string} time
 * @property {string} agent
 * @property {string} thread
 * @property {string} goal
 * @property {{call: string, ok: boolean, text: string}[]} results
 * @property {boolean} ok
 * @property {string} outcome
 * @property {string[]} [feedback]
 * @property {string} [reflection]
 */

/**
 * @typedef {object} Plugin One that never loaded has none of the optional properties.
 * @property {string} name
 * @property {"ok" | "disabled" | "failing"} health
 * @property {string | null} problem
 * @property {string[]} reloads
 * @property {string} [version]
 * @property {string | null} [source]
 * @property {Record<string, string[] | boolean>} [grants]
 * @property {{description: string, tools: Tool[]}} [manifest]
 */

/** @typedef {{name: string, description: string, effect: string}} Tool */

export {};
