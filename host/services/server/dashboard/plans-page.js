/** @import { Socket } from "./socket.js" */
/** @import { Activity, Goal, Plan, Thread } from "./types.js" */

import { request, requestPage } from "./api.js";
import { element } from "./dom.js";
import { markdown } from "./markdown.js";
import { sendDraft } from "./outbox.js";
import { cardHeading, page, threadLink } from "./page.js";
import { pagedList } from "./paged-list.js";
import { stepList } from "./plan.js";
import { reviewsNewThreads } from "./thread-permissions.js";
import { badge, button, callout, disclosure, field, form, time } from "./widgets.js";

/** @type {Record<string, string>} */
const TONES = { running: "accent", interrupted: "warning", failed: "bad", done: "good" };
/** @type {Record<string, string>} */
const RESUME_LABELS = { planned: "Start", interrupted: "Resume", failed: "Resume" };

/** @param {Socket} socket */
export function plansPage(socket) {
  const goals = pagedList({
    load: () => requestPage("goals"),
    build: (/** @type {Goal} */ goal) => goalCard(goal, socket),
    whenEmpty: () => "There are no goals yet.",
    // A goal's thread is what waits for an answer.
    follows: ["goals", "threads"],
  });
  return page("Plans", "Goals, and the steps that were planned for them", goalForm(socket), goals);
}

/** @param {Socket} socket */
function goalForm(socket) {
  const text = element("input", {
    required: true,
    pattern: ".*\\S.*",
    placeholder: "Sort the invoices by year",
  });
  const start = async () => {
    /** @type {Thread} */
    const { id } = await socket.request("create", { review: reviewsNewThreads() });
    const draft = { text: text.value, images: [], agent: "", plan: true, error: "" };
    text.value = "";
    location.hash = `#/chat/${id}`;
    sendDraft(socket, id, draft);
  };
  return form("card fields", start, field("Goal", text), element("button", "primary", "Plan"));
}

/** @param {Goal} goal @param {Socket} socket */
function goalCard(goal, socket) {
  const { id, status, updated, text, agent, thread, plans, dry_run, error } = goal;
  const activity = status === "running" ? goal.activity : "idle";
  const earlier = plans
    .slice(0, -1)
    .map((plan, index) => disclosure(`Plan ${index + 1}`, planBlock(plan, activity)));
  const last = plans.at(-1);
  const resume = async () => {
    await socket.request("resume", { goal: id });
    location.hash = `#/chat/${thread}`;
  };
  const resumeLabel = !dry_run && RESUME_LABELS[status];
  return element(
    "article",
    { class: "card", "aria-label": text },
    cardHeading(
      text,
      dry_run && badge("dry run"),
      activity === "waiting" ? badge("waits for you", "warning") : badge(status, TONES[status]),
      time(updated),
    ),
    ...earlier,
    last && planBlock(last, activity),
    status === "failed" && error && callout(error.message),
    element(
      "div",
      "card-footer",
      resumeLabel && button("small", resume, resumeLabel),
      (resumeLabel || status === "running") &&
        button("small", () => request(`goals/${id}/cancel`, {}), "Cancel the goal"),
      element("span", "", agent),
      threadLink(thread),
    ),
  );
}

/** @param {Plan} plan @param {Activity} activity */
function planBlock({ steps, results, running, rejected, verdict }, activity) {
  const current = activity === "waiting" ? badge("waiting", "warning") : badge("running", "accent");
  return element(
    "div",
    "stack",
    (steps.length > 0 || !rejected) && stepList(steps, results, running && current),
    rejected && callout(`It was rejected: ${rejected}`, "warning"),
    verdict?.met && element("div", "markdown", markdown(verdict.text)),
    verdict?.met === false && callout(verdict.text, "warning"),
  );
}
