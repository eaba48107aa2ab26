// Turns as a thread's file has them, with what the event log still knows of their calls.

/** @import { HistoryEntry, ThreadLine, LoggedCall, Message } from "./types.js" */

import { request } from "./api.js";
import { element } from "./dom.js";
import { errorMessage, parseTimestamp } from "./format.js";
import { Turn } from "./turn.js";
import { badge, button } from "./widgets.js";

/** A thread may have thousands of turns, and the reader wants the last. */
const TURNS_PER_PAGE = 30;

/** @param {string} thread @param {ThreadLine[]} lines */
export function storedTurns(thread, lines) {
  const unshown = splitIntoTurns(lines);
  /** @type {Promise<[LoggedCall[], HistoryEntry[]]> | undefined} */
  let log;
  const showMore = () => {
    const turns = unshown.splice(-TURNS_PER_PAGE).map(buildTurn);
    more.after(...turns.map((turn) => turn.root));
    for (const turn of turns.filter(({ calls }) => calls.size)) {
      log ??= Promise.all([request(`threads/${thread}/calls`), request("history")]);
      log.then(
        ([logged, history]) => addLogged(turn, logged, history, thread),
        (error) => turn.addNote(`There is no timeline: ${errorMessage(error)}`),
      );
    }
    more.hidden = !unshown.length;
    return turns.at(-1)?.root;
  };
  const showEarlier = () => {
    const nearest = showMore();
    nearest?.setAttribute("tabindex", "-1");
    nearest?.focus();
  };
  const more = button("more", showEarlier, "Show earlier turns");
  const root = element("div", "turns", more);
  showMore();
  return root;
}

/** @param {ThreadLine} line */
function isFromUser(line) {
  return line.type === "message" && line.role === "user";
}

/** @param {ThreadLine[]} lines */
function splitIntoTurns(lines) {
  /** @type {ThreadLine[][]} */
  const turns = [];
  for (const line of lines) {
    // What was typed during a turn is shown as a message of its own.
    const isSteering = isFromUser(line) && turns.at(-1)?.some(isFromUser);
    if (line.type === "turn" || isSteering) turns.push([]);
    turns.at(-1)?.push(line);
  }
  return turns;
}

/** @param {ThreadLine[]} lines */
function buildTurn(lines) {
  const turn = new Turn();
  for (const line of lines) {
    if (line.type === "message") addMessage(turn, line, line.time);
    if (line.type === "worker") addWorkerCalls(turn, line.message, line.agent);
    if (line.type === "note") turn.addNote(line.text);
    if (line.type === "handoff") turn.addNote(`${line.from} hands the conversation to ${line.to}.`);
    if (line.type === "compaction")
      turn.addNote("From here the model reads a summary of the above.");
    if (line.type === "turn" && line.dry_run) turn.addNote("This was a dry run.");
  }
  turn.closeText();
  for (const row of turn.calls.values()) row.markUnfinished();
  return turn;
}

/** @param {Turn} turn @param {Message} message @param {string} timestamp */
function addMessage(turn, message, timestamp) {
  if (message.role === "user") return turn.setMessage(message.text, timestamp);
  if (message.role === "tool") return turn.calls.get(message.id)?.finish(message);
  turn.closeText();
  turn.setSpeaker(message.agent, { model: message.model });
  for (const part of message.parts) {
    if (part.type === "text") turn.addText(part.text);
    if (part.type === "reasoning" && part.text) turn.addReasoning(part.text);
    if (part.type === "call") turn.row(part);
  }
}

/**
 * Leaves out the worker's text, which is the result of the call that started it.
 * @param {Turn} turn
 * @param {Message} message
 * @param {string} agent
 */
function addWorkerCalls(turn, message, agent) {
  if (message.role === "tool") turn.calls.get(message.id)?.finish(message);
  if (message.role !== "assistant") return;
  for (const part of message.parts) if (part.type === "call") turn.row(part).setRemark(agent);
}

/**
 * @param {Turn} turn
 * @param {LoggedCall[]} logged
 * @param {HistoryEntry[]} history
 * @param {string} thread
 */
function addLogged(turn, logged, history, thread) {
  const own = logged.filter(({ id }) => turn.calls.has(id));
  for (const { id, started, ended, changes } of own) {
    const row = turn.calls.get(id);
    row?.setTimes(parseTimestamp(started), parseTimestamp(ended));
    row?.showChanges(changes);
  }
  turn.timeline.show(turn.calls.values());
  const undo = own.find(({ undo }) => undo)?.undo;
  const entry = history.find(({ id }) => id === undo);
  if (entry?.undone) turn.footer.append(badge("Undone"));
  else if (entry) turn.offerUndo(entry.id, thread);
}
