/** @import { Child } from "./dom.js" */
/** @import { ApprovalRequest, Decision } from "./types.js" */

import { argumentList } from "./arguments.js";
import { diffs } from "./diff.js";
import { element } from "./dom.js";
import { visible, visibleLine } from "./visible.js";
import { button, disclosure } from "./widgets.js";

/** @typedef {(decision: Decision) => unknown} AnswerHandler */

/** @param {ApprovalRequest} approval @param {AnswerHandler} answer */
export function approvalCard({ call, reason, changes, always, thread }, answer) {
  const args = argumentList(call.arguments);
  return card(
    `Approval for ${call.tool}`,
    element("p", "", element("code", "tool", visibleLine(call.tool)), " ", visibleLine(reason)),
    changes.length ? disclosure("Arguments", args) : args,
    changes.length > 0 && diffs(changes),
    element(
      "div",
      "actions",
      button("primary", () => answer("once"), "Approve"),
      button("", () => answer("deny"), "Deny"),
      thread !== undefined &&
        button("always", () => answer("thread"), "Always: ", visibleLine(thread)),
      always !== null && button("always", () => answer("always"), "Always: ", visibleLine(always)),
    ),
  );
}

/** @param {string} text @param {AnswerHandler} answer */
export function questionCard(text, answer) {
  const yes = button("primary", () => answer("once"), "Yes");
  const no = button("", () => answer("deny"), "No");
  return card("A question", element("p", "", visible(text)), element("div", "actions", yes, no));
}

/**
 * A card never takes the focus, since a key that was meant for the message could answer it.
 * @param {string} label
 * @param {Child[]} children
 */
function card(label, ...children) {
  const attributes = { class: "question", role: "group", tabindex: "-1", "aria-label": label };
  const node = element(
    "div",
    attributes,
    element("p", "eyebrow", "Needs your answer"),
    ...children,
  );
  // The second half of a double click could land on the next question, which nobody has read.
  node.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  return node;
}
