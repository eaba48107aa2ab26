/** @import { PlanStep, StepResult } from "./types.js" */

import { argumentList, argumentSummary } from "./arguments.js";
import { element } from "./dom.js";
import { visible, visibleLine } from "./visible.js";
import { badge, disclosure } from "./widgets.js";

const TONES = {
  Planned: "",
  Simulating: "accent",
  Executing: "accent",
  Rejected: "warning",
  "Fell short": "warning",
  Stopped: "",
  "Goal met": "good",
};

/** @param {PlanStep[]} steps @param {StepResult[]} results */
export function stepList(steps, results = []) {
  if (!steps.length) return element("p", "muted", "No step is needed.");
  return element("ol", "steps", ...steps.map((step, index) => stepItem(step, results[index])));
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
    result && (result.ok ? badge("done", "good") : badge("failed", "bad")),
  );
}

/** The plan of a running turn. */
export class LivePlan {
  /** @type {keyof typeof TONES} */
  #stage = "Planned";
  #badge = badge(this.#stage);

  /** @param {PlanStep[]} steps */
  constructor(steps) {
    const heading = element("div", "card-heading", element("p", "eyebrow", "Plan"), this.#badge);
    const attributes = { class: "card", role: "group", "aria-label": "Plan" };
    this.root = element("div", attributes, heading, stepList(steps));
  }

  get isSimulating() {
    return this.#stage === "Simulating";
  }

  /** @param {keyof typeof TONES} stage */
  setStage(stage) {
    this.#stage = this.#badge.textContent = stage;
    this.#badge.className = `badge ${TONES[stage]}`;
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
