// The server's JSON, as far as the dashboard reads it. Only the type checker loads this file.

/** @typedef {{code: string, message: string}} Failure */
/** @typedef {{name: string | null, offset: string}} TimeZone */
/** @typedef {{version: string, workspace: string, folder: string, time_zone: TimeZone}} ServerStatus */
/** @typedef {"idle" | "running" | "waiting"} Activity */
/** @typedef {{id: string, title: string, folder: string, updated: string, activity: Activity}} Thread */
/** @typedef {{id: string, text: string, error?: Failure}} UnsentMessage */
/** @typedef {{text: string, images: string[], agent?: string, plan: boolean}} WithdrawnMessage */
/** @typedef {{name: string, status: string}} Agent */
/** @typedef {{model: string, remote?: string | null}} Model */
/** @typedef {{input_tokens: number, cached_tokens: number, output_tokens: number}} Usage */
/** @typedef {{id: string, tool: string, arguments: unknown}} ToolCall */
/**
 * @typedef {{text: string, content: Content[], data?: {success?: unknown}, changes: FileChange[],
 *   error?: Failure, skipped?: boolean}} ToolResult
 */
/** @typedef {"once" | "thread" | "always" | "deny"} Decision */
/** @typedef {{tool: string, arguments: unknown, why?: string}} PlanStep */
/** @typedef {{ok: true, text: string} | {ok: false, error: Failure}} StepResult */
/** @typedef {{met: boolean, text: string}} Verdict */

/**
 * @typedef {{call: ToolCall, reason: string, changes: FileChange[],
 *   always: string | null, thread?: string, form?: Form}} ApprovalRequest
 */

/**
 * @typedef {{server: string, message: string, url?: string, fields: FormField[],
 *   problem?: string}} Form
 */

/**
 * @typedef {{name: string, title: string, description: string, required: boolean,
 *   kind: "string" | "number" | "integer" | "boolean" | "array", default?: unknown,
 *   choices: {value: unknown, title: string}[]}} FormField
 */

/**
 * @typedef {{path: string, kind: "created" | "modified" | "deleted", diff?: string,
 *   diff_cut?: boolean, timer?: boolean, plugin_file?: boolean, moved_from?: string,
 *   part_of_move?: boolean}} FileChange
 */

/**
 * @template T
 * @typedef {object} ToolPage The data of a tool that returns a list.
 * @property {T[]} items
 * @property {object} [next] The arguments to add to the call's own to get the rest.
 * @property {string[]} [warnings]
 */

/**
 * @template T
 * @typedef {object} ListPage
 * @property {T[]} items
 * @property {() => Promise<ListPage<T>>} [next]
 * @property {string[]} [warnings]
 */

/**
 * @typedef {"activity" | "agents" | "goals" | "history" | "inbox" | "memory" | "notes" | "plugins"
 *   | "threads"} Resource
 */

/**
 * @typedef {{entry: HistoryEntry, changes: FileChange[], lost: string[], merged: string[],
 *   overwritten: string[], rescued: string | null, shown: string | null,
 *   oversized: boolean}} UndoResult
 */

/**
 * @typedef {{type: "text", text: string}
 *   | {type: "data", data: unknown}
 *   | {type: "media", mime_type: string, base64: string}} Content
 */

/**
 * @typedef {{type: "tool", tool: string}
 *   | {type: "command", plugin: string, prefix: string}
 *   | {type: "read", plugin: string, path: string}} Allowance
 */

/**
 * @typedef {Thread & {agents: string[], review: boolean, allowed: Allowance[],
 *   unsent: UnsentMessage[]}} ThreadState
 */

/**
 * @typedef {{question: string, decision: Decision, reason?: string,
 *   content?: Record<string, unknown>}} QuestionAnswer
 */

/**
 * @typedef {object} QuestionOutcome
 * @property {Decision} [decision] There is none if the turn ended first.
 * @property {string} [reason]
 * @property {string} label The decision and the wait, for a person.
 * @property {number} now
 */

/**
 * @typedef {{ok?: boolean, undo: number | null, text?: string, usage?: Usage,
 *   error?: Failure}} TurnEnd
 */

/**
 * @typedef {{
 *   "workspace.message_received": {text: string, images?: Content[], dry_run?: boolean,
 *     background?: boolean, speaker?: {name: string | null}},
 *   "agent.steering_taken": {text: string},
 *   "agent.turn_started": {agent: string, model: Model},
 *   "agent.speaker_changed": {agent: string, model: Model},
 *   "agent.model_changed": {agent: string, model: Model},
 *   "agent.handoff_requested": {from: string, to: string},
 *   "agent.worker_started": {call: string, agent: string, model: Model},
 *   "agent.worker_calls": {agent: string, calls: string[]},
 *   "model.text": {text: string},
 *   "model.reasoning": {text: string},
 *   "model.text_withdrawn": undefined,
 *   "model.retrying": {reason: string},
 *   "model.progress": {text: string},
 *   "model.question": {text: string},
 *   "tool.started": {call: ToolCall},
 *   "tool.progress": {id: string, done: number, total: number | null, message: string},
 *   "tool.output": {id: string, text: string},
 *   "tool.finished": {call: ToolCall, result: ToolResult},
 *   "tool.failed": {call: ToolCall, result: ToolResult},
 *   "tool.approval_requested": ApprovalRequest,
 *   "question.answered": QuestionAnswer,
 *   "goal.started": unknown,
 *   "goal.planned": {steps: PlanStep[]},
 *   "goal.simulating": unknown,
 *   "goal.proposed": {changes: FileChange[], unsimulated: number | null},
 *   "goal.executing": unknown,
 *   "goal.plan_rejected": {reason: string},
 *   "goal.judged": Verdict,
 *   "system.notice": {text: string},
 *   "thread.note": {text: string},
 *   "thread.compacted": unknown,
 *   "turn.ended": TurnEnd,
 * }} Payloads
 */

/**
 * @typedef {{thread: string, turn: string, cursor: unknown, id: string, time: string, stored?: boolean}
 *   & {[Topic in keyof Payloads]: {topic: Topic, payload: Payloads[Topic]}}[keyof Payloads]
 * } TurnEvent
 */

/**
 * @typedef {object} HistoryEntry
 * @property {number} id
 * @property {string} time
 * @property {string[]} calls
 * @property {FileChange[]} changes
 * @property {string[]} external
 * @property {boolean} background
 * @property {number | null} undoes
 * @property {boolean} undone
 */

/**
 * @typedef {object} Plan
 * @property {PlanStep[]} steps
 * @property {StepResult[]} results
 * @property {boolean} [running]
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
 * @property {Activity} activity
 * @property {Plan[]} plans
 * @property {boolean} [dry_run]
 * @property {Failure} [error]
 */

/**
 * @typedef {object} RunRecord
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

export {};
