/** @import { Child } from "./dom.js" */
/** @import { FileChange, PlanStep, QuestionOutcome, StepResult } from "./types.js" */

import { argumentList, argumentSummary } from "./arguments.js";
import { diffs } from "./diff.js";
import { element } from "./dom.js";
import { visible, visibleLine } from "./visible.js";
import { badge, disclosure } from "./widgets.js";

const TONES = {
  Planned: "",
  Simulating: "accent",
  Waiting: "accent",
  Executing: "accent",
  Revised: "",
  Dropped: "",
  Rejected: "warning",
  "Fell short": "warning",
  Stopped: "",
  "Goal met": "good",
};

/**
 * @param {PlanStep[]} steps
 * @param {StepResult[]} results
 * @param {Child} [current] The mark for the step after those with a result.
 */
export function stepList(steps, results = [], current = undefined) {
  if (!steps.length) return element("p", "muted", "No step is needed.");
  const items = steps.map((step, index) => stepItem(step, results[index]));
  if (current) items[results.length]?.append(current);
  return element("ol", "steps", ...items);
}

/** @param {PlanStep} step @param {StepResult} [result] */
function stepItem(step, result) {
  const call = element(
    "span",
    "clipped",
    element("code", "tool", visibleLine(step.tool)),
    " ",
    element("code", "", argumentSummary(step.arguments)),
  );
  const text = result && (result.ok ? result.text : result.error.message);
  const outcome = text && element("pre", { class: "block", tabindex: "0" }, visible(text));
  return element(
    "li",
    "",
    element("div", "", step.why, disclosure(call, argumentList(step.arguments), outcome)),
    result && stepBadge(result),
  );
}

/** @param {StepResult} result */
function stepBadge(result) {
  if (result.ok) return badge("done", "good");
  const wasStopped = ["cancelled", "interrupted"].includes(result.error.code);
  return wasStopped ? badge("stopped", "warning") : badge("failed", "bad");
}

/** A plan in a turn. */
export class PlanCard {
  /** @type {keyof typeof TONES} */
  #stage = "Planned";
  #badge = badge(this.#stage);
  #awaitsRejection = false;

  /** @param {PlanStep[]} steps */
  constructor(steps) {
    const heading = element("div", "card-heading", element("p", "eyebrow", "Plan"), this.#badge);
    const attributes = { class: "card", role: "group", "aria-label": "Plan" };
    this.root = element("div", attributes, heading, stepList(steps));
  }

  get isSimulating() {
    return this.#stage === "Simulating";
  }

  get isDropped() {
    return this.#stage === "Dropped";
  }

  /** @param {keyof typeof TONES} stage */
  setStage(stage) {
    this.#stage = this.#badge.textContent = stage;
    this.#badge.className = `badge ${TONES[stage]}`;
    this.root.classList.toggle("asks", stage === "Waiting");
  }

  /** @param {QuestionOutcome} outcome @param {FileChange[]} changes What the simulation changed. */
  settle({ decision, reason, label }, changes) {
    this.#awaitsRejection = reason !== undefined;
    if (decision === "deny") this.setStage(reason ? "Revised" : "Dropped");
    if (changes.length > 0) this.root.append(disclosure("Simulated changes", diffs(changes)));
    this.root.append(
      element(
        "p",
        "caption",
        reason ? `You asked for this instead: ${reason}` : `This was ${label}.`,
      ),
    );
  }

  /** Returns whether the next rejection is the person's own revision, which is shown already. */
  takeRevision() {
    const isRevision = this.#awaitsRejection;
    this.#awaitsRejection = false;
    return isRevision;
  }

  /** A reply that was no plan at all is rejected too, and says nothing about one that has run. */
  reject() {
    if (this.#stage === "Planned" || this.isSimulating) this.setStage("Rejected");
    else this.end();
  }

  end() {
    if (TONES[this.#stage] === "accent") this.setStage("Stopped");
  }
}
