import { element } from "./dom.js";
import { iconButton } from "./widgets.js";

/**
 * @param {string} name What the row is about, which tells its buttons from those of other rows.
 * @param {{edit: () => unknown, remove: () => unknown}} actions
 */
export function rowActions(name, { edit, remove }) {
  return element(
    "div",
    "row-actions",
    iconButton("edit", `Edit ${name}`, edit, "Edit"),
    iconButton("delete", `Delete ${name}`, remove, "Delete"),
  );
}
