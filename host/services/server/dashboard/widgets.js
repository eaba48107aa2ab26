/** @import { Attributes, Child } from "./dom.js" */

import { element, icon } from "./dom.js";
import { errorMessage, formatFullTime, formatTime } from "./format.js";
import { toast } from "./notices.js";

/**
 * Returns a listener that runs one action at a time and reports its failure. The control is never
 * disabled, which would lose the focus.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 */
function actionListener(control, action) {
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(errorMessage(error), "bad");
    } finally {
      control.ariaBusy = null;
    }
  };
}

/**
 * @param {string | Attributes} attributes
 * @param {() => unknown} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const node = element("button", attributes, ...children);
  node.type = "button";
  node.addEventListener("click", actionListener(node, action));
  return node;
}

/** @param {string} name @param {string} label @param {() => unknown} action */
export function iconButton(name, label, action, title = label) {
  return button({ class: "quiet square", "aria-label": label, title }, action, icon(name));
}

/**
 * @param {string | Attributes} attributes
 * @param {() => unknown} action
 * @param {Child[]} children
 */
export function form(attributes, action, ...children) {
  const node = element("form", attributes, ...children);
  node.addEventListener("submit", actionListener(node, action));
  return node;
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return element("label", "field", element("span", "", label), control);
}

/** @param {string[]} values */
export function options(values) {
  return values.map((value) => element("option", { value }, value));
}

/** @param {string} text @param {string} [tone] `good`, `bad`, `warning` or `accent`. */
export function badge(text, tone = "") {
  return element("span", `badge ${tone}`, text);
}

/** @param {string} text @param {string} [tone] */
export function callout(text, tone = "bad") {
  return element("p", `callout ${tone}`, text);
}

/** @param {string} text */
export function empty(text) {
  return element("p", "empty", text);
}

/** @param {string} timestamp */
export function time(timestamp) {
  const title = formatFullTime(timestamp);
  return element("time", { datetime: timestamp, title }, formatTime(timestamp));
}

/** @param {Child} summary @param {Child[]} children */
export function disclosure(summary, ...children) {
  return element("details", "disclosure", element("summary", "", summary), ...children);
}

/** @param {string} title @param {Child[]} children */
export function openDialog(title, ...children) {
  const heading = element("h2", "", title);
  const dialog = element("dialog", { "aria-label": title }, heading, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
