import { element, icon } from "./dom.js";
import { button } from "./widgets.js";

/**
 * @param {string} name What the row is about, which tells its buttons from those of other rows.
 * @param {{edit: () => unknown, remove: () => unknown}} actions
 */
export function rowActions(name, { edit, remove }) {
  /** @param {string} verb @param {() => unknown} action */
  const control = (verb, action) =>
    button(
      { class: "quiet square", "aria-label": `${verb} ${name}`, title: verb },
      action,
      icon(verb.toLowerCase()),
    );
  return element("div", "row-actions", control("Edit", edit), control("Delete", remove));
}
