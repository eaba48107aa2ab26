/** @import { Goal, Plan } from "./types.js" */

import { requestPage } from "./api.js";
import { element } from "./dom.js";
import { markdown } from "./markdown.js";
import { cardHeading, page, threadLink } from "./page.js";
import { pagedList } from "./paged-list.js";
import { stepList } from "./plan.js";
import { badge, callout, disclosure, time } from "./widgets.js";

/** @type {Record<string, string>} */
const TONES = { running: "accent", interrupted: "warning", failed: "bad", done: "good" };
const RESUMABLE = ["planned", "interrupted", "failed"];

export function plansPage() {
  const goals = pagedList({
    load: () => requestPage("goals"),
    build: goalCard,
    whenEmpty: () => "There are no goals yet.",
    follows: ["goals"],
  });
  return page("Plans", "Goals, and the steps that were planned for them", goals);
}

/** @param {Goal} goal */
function goalCard({ id, status, updated, text, agent, thread, plans, dry_run, error }) {
  const earlier = plans
    .slice(0, -1)
    .map((plan, index) => disclosure(`Plan ${index + 1}`, planBlock(plan)));
  const last = plans.at(-1);
  const canResume = RESUMABLE.includes(status) && !dry_run;
  return element(
    "article",
    "card",
    cardHeading(text, dry_run && badge("dry run"), badge(status, TONES[status]), time(updated)),
    ...earlier,
    last && planBlock(last),
    error && callout(error.message),
    element(
      "div",
      "card-footer",
      element("span", "", agent),
      threadLink(thread),
      canResume && element("code", "", `agentos goals resume ${id}`),
    ),
  );
}

/** @param {Plan} plan */
function planBlock({ steps, results, rejected, verdict }) {
  return element(
    "div",
    "stack",
    (steps.length > 0 || !rejected) && stepList(steps, results),
    rejected && callout(`It was rejected: ${rejected}`, "warning"),
    verdict?.met && element("div", "markdown", markdown(verdict.text)),
    verdict?.met === false && callout(verdict.text, "warning"),
  );
}
