// The controls for an MCP server's question.

/** @import { FormField } from "./types.js" */

import { element } from "./dom.js";
import { visibleLine } from "./visible.js";

/**
 * Returns a field's control, and a function for its value, which is undefined if it is left empty.
 * @param {FormField} field
 */
export function formControl(field) {
  const { name, title, description, required } = field;
  const { control, read } =
    field.choices.length || field.kind === "boolean" ? select(field) : input(field);
  const text = `${title}${required ? "" : " (optional)"}${description && `: ${description}`}`;
  const node = element("label", "field", element("span", "", visibleLine(text)), control);
  return { name, node, read };
}

/** @param {FormField} field */
function select({ kind, required, choices: given, default: preset }) {
  const yesOrNo = [true, false].map((value) => ({ value, title: value ? "Yes" : "No" }));
  const choices = given.length ? given : yesOrNo;
  const multiple = kind === "array";
  const options = choices.map(({ value, title }) =>
    element("option", { selected: [preset].flat().includes(value) }, visibleLine(title)),
  );
  const blank = !multiple && preset === undefined && element("option", { value: "" });
  const control = element(
    "select",
    { multiple, required: required && !multiple },
    blank,
    ...options,
  );
  const read = () => {
    const values = choices.filter((_, index) => options[index]?.selected).map((it) => it.value);
    return multiple ? values : values[0];
  };
  return { control, read };
}

/** @param {FormField} field */
function input({ kind, required, default: preset }) {
  const type = kind === "string" ? "text" : "number";
  const step = kind === "number" && "any";
  const value = String(preset ?? "");
  const control = element("input", { type, step, required, value, autocomplete: "off" });
  const read = () => {
    if (control.value === "") return undefined;
    return type === "text" ? control.value : control.valueAsNumber;
  };
  return { control, read };
}
