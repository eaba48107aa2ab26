import { element } from "./dom.js";
import { toggleTheme } from "./theme.js";
import { button, openDialog } from "./widgets.js";

const SHORTCUTS = {
  Enter: "Send the message. With Shift, start a new line",
  Esc: "Leave a text field or close a dialog. In a chat, the keys below work only after it",
  "1 – 8": "Go to a view",
  n: "Start a thread",
  "/": "Go to the view’s text field",
  a: "Go to the question that waits for an answer",
  t: "Switch between light and dark",
  "?": "Show these keys",
};

export function showShortcuts() {
  const rows = Object.entries(SHORTCUTS).flatMap(([key, meaning]) => [
    element("dt", "", element("kbd", "", key)),
    element("dd", "", meaning),
  ]);
  const close = button("", () => dialog.close(), "Close");
  const list = element("dl", "keys", ...rows);
  const dialog = openDialog("Keyboard shortcuts", list, element("div", "actions", close));
}

/** @param {string} selector */
function focus(selector) {
  const found = document.querySelector(selector);
  if (found instanceof HTMLElement) found.focus();
}

/** @param {HTMLAnchorElement[]} views */
export function listenForShortcuts(views) {
  /** @type {Record<string, () => void>} */
  const actions = {
    n: () => {
      location.hash = "#/chat";
      focus("main textarea");
    },
    "/": () => focus("main :is(textarea, input)"),
    a: () => focus(".question"),
    t: toggleTheme,
    "?": showShortcuts,
    ...Object.fromEntries(views.map((link, index) => [index + 1, () => link.click()])),
  };
  // In a chat, people type without looking where the focus is. Only Escape says that they do not.
  let hasEscaped = false;
  addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLTextAreaElement) hasEscaped = false;
  });
  addEventListener("pointerdown", () => {
    hasEscaped = false;
  });
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector("dialog[open]")) return;
    hasEscaped ||= event.key === "Escape";
    if (document.activeElement?.matches("textarea, select, input:not([type=checkbox])")) {
      if (event.key === "Escape") focus("main .scroller");
    } else if (!hasEscaped && document.querySelector("main .chat")) {
      // The character then goes where the focus has moved to. A space presses a button.
      if (/^\S$/u.test(event.key)) focus("main textarea");
    } else if (actions[event.key]) {
      event.preventDefault();
      actions[event.key]?.();
    }
  });
}
