import { element, icon } from "./dom.js";

/** A confirmation stays long enough to read two lines. */
const CONFIRMATION_MILLISECONDS = 6000;
const MAX_TOASTS = 4;

/** Holds the notices that the server keeps until they are dismissed. */
export const lastingNotices = element("div", { class: "lasting", tabindex: "-1" });
const toasts = element("div");
const log = element(
  "div",
  { class: "toasts", role: "log", "aria-label": "Notices" },
  lastingNotices,
  toasts,
);
const announcer = element("div", { class: "spoken", role: "status" });

/** A live region is heard only if it was in the page before its text. */
export const liveRegions = [log, announcer];

/**
 * Only good news goes away by itself, since a warning or an error may come while nobody looks.
 * @param {string} text
 * @param {"good" | "bad" | "accent"} tone
 */
export function toast(text, tone) {
  const attributes = { type: "button", class: "quiet square", "aria-label": "Dismiss" };
  const dismiss = element("button", attributes, icon("cross"));
  const node = element("div", `toast ${tone}`, element("p", "", text), dismiss);
  dismiss.addEventListener("click", () => node.remove());
  if (tone === "good") setTimeout(() => node.remove(), CONFIRMATION_MILLISECONDS);
  toasts.append(node);
  if (toasts.children.length > MAX_TOASTS) toasts.firstElementChild?.remove();
  node.scrollIntoView({ block: "nearest" });
}

/**
 * Tells screen readers of something, and shows nothing.
 * @param {string} text
 */
export function announce(text) {
  announcer.replaceChildren(element("p", "", text));
}
