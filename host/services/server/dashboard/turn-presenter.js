// What each event of a turn does to the page. A stored turn is its events again, so it looks the same.

/** @import { AnswerHandler } from "./question.js" */
/** @import { Payloads, QuestionAnswer, QuestionOutcome, TurnEnd, TurnEvent, Usage } from "./types.js" */

import { element } from "./dom.js";
import { formatDuration, parseTimestamp, pluralize } from "./format.js";
import { PlanCard } from "./plan.js";
import { approvalCard, proposalCard, questionCard } from "./question.js";
import { Turn } from "./turn.js";
import { callout } from "./widgets.js";

/**
 * @typedef {object} OpenQuestion
 * @property {HTMLElement} card
 * @property {number} asked
 * @property {(outcome: QuestionOutcome) => void} settle Leaves a record in place of the card.
 */

const VERBS = {
  once: "approved",
  thread: "approved for this thread",
  always: "approved for always",
  deny: "denied",
};

export class TurnPresenter {
  turn = new Turn();
  isRunning = false;
  /** Another process runs the turn, so only it can stop it or answer its questions. */
  isElsewhere = false;
  /** @type {Map<string, OpenQuestion>} */
  #questions = new Map();
  /** @type {PlanCard | undefined} */
  #plan;
  #hasGoal = false;
  #isDryRun = false;
  /** @type {number | undefined} */
  #startTime;
  #answer;

  /** @param {(answer: QuestionAnswer) => unknown} answer */
  constructor(answer) {
    this.#answer = answer;
  }

  /** @param {TurnEvent} event */
  receive(event) {
    // These come between turns, and go with the one before.
    if (event.topic === "thread.note") return this.turn.addNote(event.payload.text);
    if (event.topic === "thread.compacted") {
      return this.turn.addNote("From here the model reads a summary of the above.");
    }
    this.isRunning = event.topic !== "turn.ended";
    this.isElsewhere = event.stored === true;
    this.#apply(event, parseTimestamp(event.time));
    const isAsking = this.#questions.size > 0;
    this.turn.root.classList.toggle("asking", isAsking);
    if (!event.topic.startsWith("model.")) this.turn.timeline.show(this.turn.calls.values());
    if (!this.isRunning) return;
    const usual = this.isElsewhere
      ? `${isAsking ? "Waiting for an answer" : "Working"} in another program…`
      : isAsking
        ? "Waiting for your answer"
        : "Working…";
    this.turn.setProgress(event.topic === "model.progress" ? event.payload.text : usual);
  }

  /** @param {TurnEvent} event @param {number} now */
  #apply({ id, time, topic, payload }, now) {
    const turn = this.turn;
    const isSimulated = this.#plan?.isSimulating;
    switch (topic) {
      case "workspace.message_received":
        this.#startTime = now;
        this.#isDryRun = payload.dry_run === true;
        return turn.setMessage(payload, time);
      case "agent.steering_taken":
        return turn.addSteering(payload.text, time);
      case "agent.turn_started":
      case "agent.speaker_changed":
        return turn.setSpeaker(payload.agent, payload.model);
      case "agent.model_changed":
        turn.discardText();
        return turn.setSpeaker(payload.agent, payload.model);
      case "agent.handoff_requested":
        return turn.addNote(`${payload.from} hands the conversation to ${payload.to}.`);
      case "agent.worker_started":
        return turn.setWorker(payload.call, payload.agent, payload.model);
      case "agent.worker_calls":
        return turn.expectCalls(payload.calls, payload.agent);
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
        return this.#ask(id, now, questionCard(payload.text, this.#answerer(id)), ({ label }) =>
          turn.addNote(`${payload.text}\nThis was ${label}.`),
        );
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
        return this.#ask(id, now, approvalCard(payload, this.#answerer(id)), (outcome) =>
          row.resume(outcome, payload.changes),
        );
      }
      case "question.answered":
        return this.#settle(payload.question, now, payload);
      case "goal.started":
        this.#hasGoal = true;
        return;
      case "goal.planned":
        this.#plan?.end();
        this.#plan = new PlanCard(payload.steps);
        return turn.add(this.#plan.root);
      case "goal.simulating":
        return this.#plan?.setStage("Simulating");
      case "goal.proposed":
        return this.#propose(id, now, payload);
      case "goal.executing":
        return this.#plan?.setStage("Executing");
      case "goal.plan_rejected":
        if (this.#plan?.takeRevision()) return;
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

  /** @param {string} question */
  #answerer(question) {
    if (this.isElsewhere) return undefined;
    /** @type {AnswerHandler} */
    const answer = (decision, reason, content) =>
      this.#answer({ question, decision, reason, content });
    return answer;
  }

  /** @param {string} id @param {number} now @param {Payloads["goal.proposed"]} proposal */
  #propose(id, now, proposal) {
    const plan = this.#plan;
    plan?.setStage("Waiting");
    const card = proposalCard(proposal, this.#answerer(id));
    this.#ask(id, now, card, (outcome) => plan?.settle(outcome, proposal.changes));
  }

  /**
   * @param {string} id
   * @param {number} asked
   * @param {HTMLElement} card
   * @param {OpenQuestion["settle"]} settle
   */
  #ask(id, asked, card, settle) {
    this.#questions.set(id, { card, asked, settle });
    this.turn.add(card);
  }

  /** @param {string} id @param {number} now @param {QuestionAnswer} [answer] */
  #settle(id, now, answer) {
    const question = this.#questions.get(id);
    if (!question) return;
    this.#questions.delete(id);
    if (question.card.contains(document.activeElement)) {
      question.card.dispatchEvent(new Event("focuslost", { bubbles: true }));
    }
    question.card.remove();
    const wait = formatDuration(now - question.asked);
    const label = answer ? `${VERBS[answer.decision]} after ${wait}` : "not answered";
    question.settle({ ...answer, label, now });
  }

  /** @param {TurnEnd} end @param {number} now */
  #end({ ok, undo, text, usage, error }, now) {
    const turn = this.turn;
    for (const id of this.#questions.keys()) this.#settle(id, now);
    for (const row of turn.calls.values()) row.markUnfinished(now);
    // A goal's answer is its verdict, which is not streamed.
    if (this.#hasGoal && text) turn.addText(text);
    turn.closeText();
    if (error?.code === "cancelled") turn.addNote("Stopped.");
    else if (this.#plan?.isDropped) turn.addNote("The plan was dropped, and was not run.");
    else if (error) turn.add(callout(error.message));
    this.#plan?.end();
    if (this.#isDryRun) turn.addNote("This was a dry run, so its changes were not made.");

    const tokens = usage && usage.input_tokens + usage.output_tokens;
    turn.setFooter(
      undo,
      // A turn that was stored without its events has no known outcome or length.
      ok !== undefined && element("span", "", formatDuration(now - (this.#startTime ?? now))),
      // A provider that counts none reports 0.
      Boolean(tokens) && usage && tokenCount(usage),
      this.#hasGoal && !ok && element("a", { href: "#/plans" }, "Go on in Plans"),
    );
  }
}

/** @param {Usage} usage */
function tokenCount({ input_tokens, cached_tokens, output_tokens }) {
  const count = (/** @type {number} */ number) => number.toLocaleString("en");
  const cached = cached_tokens ? ` (${count(cached_tokens)} cached)` : "";
  const parts = `${count(input_tokens)} in${cached}, ${count(output_tokens)} out`;
  return element("span", "", `${pluralize(input_tokens + output_tokens, "token")}: ${parts}`);
}
