// What each event of a running turn does to the page.

/** @import { CallRow } from "./call.js" */
/** @import { Decision, TurnEnd, TurnEvent } from "./types.js" */

import { element, icon } from "./dom.js";
import { formatDuration, parseTimestamp, pluralize } from "./format.js";
import { announce } from "./notices.js";
import { LivePlan } from "./plan.js";
import { approvalCard, questionCard } from "./question.js";
import { Turn } from "./turn.js";
import { callout } from "./widgets.js";

export class LiveTurn {
  #turn = new Turn();
  root = this.#turn.root;
  #progress = element("span");
  /** @type {Map<string, {card: HTMLElement, row?: CallRow}>} */
  #questions = new Map();
  /** @type {LivePlan | undefined} */
  #plan;
  #thread;
  #startTime;
  #answer;

  /**
   * @param {string} thread
   * @param {string} timestamp
   * @param {(question: string, decision: Decision) => unknown} answer
   */
  constructor(thread, timestamp, answer) {
    this.#thread = thread;
    this.#startTime = parseTimestamp(timestamp);
    this.#answer = answer;
    this.#turn.footer.append(icon("running"), this.#progress);
  }

  get isAsking() {
    return this.#questions.size > 0;
  }

  /** @param {TurnEvent} event */
  receive(event) {
    this.#apply(event, parseTimestamp(event.time));
    const usual = this.isAsking ? "Waiting for your answer" : "Working…";
    this.#progress.textContent = event.topic === "model.progress" ? event.payload.text : usual;
    this.root.classList.toggle("asking", this.isAsking);
    if (!event.topic.startsWith("model.")) this.#turn.timeline.show(this.#turn.calls.values());
  }

  /** @param {TurnEvent} event @param {number} now */
  #apply({ id, time, topic, payload }, now) {
    const turn = this.#turn;
    const answer = (/** @type {Decision} */ decision) => this.#answer(id, decision);
    const isSimulated = this.#plan?.isSimulating;
    switch (topic) {
      case "workspace.message_received":
        return turn.setMessage(payload.text, time);
      case "agent.turn_started":
      case "agent.speaker_changed":
        return turn.setSpeaker(payload.agent, payload.model);
      case "agent.model_changed":
        turn.discardText();
        return turn.setSpeaker(payload.agent, payload.model);
      case "agent.handoff_requested":
        return turn.addNote(`${payload.from} hands the conversation to ${payload.to}.`);
      case "agent.worker_started":
        return turn.calls.get(payload.call)?.setRemark(payload.agent);
      case "model.text":
        return turn.addText(payload.text);
      case "model.reasoning":
        return turn.addReasoning(payload.text);
      case "model.text_withdrawn":
        return turn.discardText();
      case "model.retrying":
        turn.discardText();
        return turn.addNote(`Trying again: ${payload.reason}`);
      case "model.question":
        return this.#ask(id, questionCard(payload.text, answer));
      case "tool.started":
        return turn.row(payload.call, isSimulated).start(now);
      case "tool.progress":
        return turn.calls.get(payload.id)?.showProgress(payload);
      case "tool.output":
        return turn.calls.get(payload.id)?.addOutput(payload.text);
      case "tool.finished":
      case "tool.failed":
        return turn.row(payload.call, isSimulated).finish(payload.result, now);
      case "tool.approval_requested": {
        const row = turn.row(payload.call, isSimulated);
        row.wait(now);
        return this.#ask(id, approvalCard(payload, answer), row);
      }
      case "question.answered":
        this.#questions.get(payload.question)?.row?.resume(payload.decision, now);
        return this.#removeQuestion(payload.question);
      case "goal.planned":
        this.#plan?.end();
        this.#plan = new LivePlan(payload.steps);
        return turn.add(this.#plan.root);
      case "goal.simulating":
        return this.#plan?.setStage("Simulating");
      case "goal.executing":
        return this.#plan?.setStage("Executing");
      case "goal.plan_rejected":
        this.#plan?.reject();
        return turn.add(callout(`The plan was rejected: ${payload.reason}`, "warning"));
      case "goal.judged":
        this.#plan?.setStage(payload.met ? "Goal met" : "Fell short");
        return payload.met || turn.add(callout(payload.text, "warning"));
      case "system.notice":
        return turn.addNote(payload.text);
      case "turn.ended":
        return this.#end(payload, now);
    }
  }

  /** @param {string} id @param {HTMLElement} card @param {CallRow} [row] */
  #ask(id, card, row) {
    this.#questions.set(id, { card, row });
    this.#turn.add(card);
    announce(`${card.ariaLabel}. Press Escape and then A to go to it.`);
  }

  /** @param {string} id */
  #removeQuestion(id) {
    const card = this.#questions.get(id)?.card;
    this.#questions.delete(id);
    if (card?.contains(document.activeElement)) {
      /** @type {HTMLElement | null} */ (card.closest(".scroller"))?.focus();
    }
    card?.remove();
  }

  /** @param {TurnEnd} result @param {number} now */
  #end(result, now) {
    const turn = this.#turn;
    for (const id of this.#questions.keys()) this.#removeQuestion(id);
    for (const row of turn.calls.values()) row.markUnfinished(now);
    this.#plan?.end();
    const stats = [formatDuration(now - this.#startTime)];
    if (result.ok) {
      // A planned turn's answer is not streamed.
      if (!turn.reply?.text.trim()) turn.addText(result.text);
      turn.closeText();
      stats.push(pluralize(result.usage.input_tokens + result.usage.output_tokens, "token"));
    } else if (result.error.code === "cancelled") {
      turn.addNote("Stopped.");
    } else {
      turn.add(callout(result.error.message));
    }
    turn.footer.replaceChildren(element("span", "", stats.join(" · ")));
    if (result.undo !== null) turn.offerUndo(result.undo, this.#thread);
    if (this.root.isConnected) announce(result.ok ? result.text : result.error.message);
  }
}
