/** @import { Child } from "./dom.js" */
/** @import { ApprovalRequest, Decision, Form, Payloads } from "./types.js" */

import { argumentList } from "./arguments.js";
import { diffs, listed } from "./diff.js";
import { element } from "./dom.js";
import { formControl } from "./form-fields.js";
import { pluralize } from "./format.js";
import { visible, visibleLine } from "./visible.js";
import { button, callout, disclosure, field, form } from "./widgets.js";

/**
 * There is none for a question that another process has asked.
 * @typedef {((decision: Decision, reason?: string, content?: Record<string, unknown>) => unknown)
 *   | undefined} AnswerHandler
 */

/** @param {ApprovalRequest} approval @param {AnswerHandler} answer */
export function approvalCard({ call, reason, changes, always, thread, form }, answer) {
  if (form) return formCard(form, answer);
  const args = argumentList(call.arguments);
  return card(
    `Approval for ${call.tool}`,
    answer &&
      actions(
        button("primary", () => answer("once"), "Approve"),
        button("", () => answer("deny"), "Deny"),
        thread !== undefined &&
          button("always", () => answer("thread"), "Always: ", visibleLine(thread)),
        always !== null &&
          button("always", () => answer("always"), "Always: ", visibleLine(always)),
      ),
    element("p", "", element("code", "tool", visibleLine(call.tool)), " ", visibleLine(reason)),
    changes.length ? disclosure("Arguments", args) : args,
    changes.length > 0 && diffs(changes),
  );
}

/** @param {Form} question @param {AnswerHandler} answer */
function formCard({ server, message, url, fields, problem }, answer) {
  const controls = fields.map(formControl);
  const content = () => Object.fromEntries(controls.map(({ name, read }) => [name, read()]));
  const link = { href: url, target: "_blank", rel: "noreferrer" };
  return card(
    `A question from ${server}`,
    answer &&
      form(
        "server-form",
        () => answer("once", undefined, content()),
        ...controls.map(({ node }) => node),
        actions(
          element("button", "primary", fields.length ? "Send" : "Accept"),
          button("", () => answer("deny"), "Decline"),
        ),
      ),
    element("p", "", "The MCP server ", element("code", "", visibleLine(server)), " asks:"),
    element("p", "", visible(message)),
    url && element("p", "", "Answer it on this page: ", element("a", link, url)),
    problem && callout(`Your last answer was not sent: ${problem}`, "warning"),
  );
}

/** @param {string} text @param {AnswerHandler} answer */
export function questionCard(text, answer) {
  const choices =
    answer &&
    actions(
      button("primary", () => answer("once"), "Yes"),
      button("", () => answer("deny"), "No"),
    );
  return card("A question", choices, element("p", "", visible(text)));
}

/** @param {Payloads["goal.proposed"]} proposal @param {AnswerHandler} answer */
export function proposalCard({ changes, unsimulated }, answer) {
  const count = listed(changes).length;
  const effect = count ? `would make ${pluralize(count, "change")}` : "would change no files";
  const limit = unsimulated ? ` before step ${unsimulated}, which cannot be simulated` : "";
  return card(
    "Approval for the plan",
    answer && planActions(answer),
    element("p", "", `The plan ${effect}${limit}. Nothing has been changed yet.`),
    count > 0 && diffs(changes),
  );
}

/** @param {NonNullable<AnswerHandler>} answer */
function planActions(answer) {
  const request = element("input", { required: true, pattern: ".*\\S.*" });
  const revision = form(
    { class: "fields", hidden: true },
    () => answer("deny", request.value),
    field("What should be different?", request),
    element("button", "", "Plan again"),
  );
  const revise = () => {
    revision.hidden = false;
    request.focus();
  };
  return actions(
    button("primary", () => answer("once"), "Approve"),
    button("", revise, "Revise"),
    button("", () => answer("deny"), "Drop"),
    revision,
  );
}

/** @param {Child[]} children */
function actions(...children) {
  return element("div", "actions", ...children);
}

/**
 * A card never takes the focus, since a key that was meant for the message could answer it.
 * @param {string} label
 * @param {HTMLElement | undefined} choices
 * @param {Child[]} children
 */
function card(label, choices, ...children) {
  const attributes = { class: "question", role: "group", tabindex: "-1", "aria-label": label };
  const heading = choices ? "Needs your answer" : "Needs an answer where the turn was started";
  return element("div", attributes, element("p", "eyebrow", heading), ...children, choices);
}
