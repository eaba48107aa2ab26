// Every node is made here. A string only ever becomes a text node, so none can be markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | boolean | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class.
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes || false } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value !== false && value !== undefined)
      node.setAttribute(name, value === true ? "" : value);
  }
  node.append(fragment(children));
  return node;
}

/**
 * Takes an array, since a list may be longer than a call can have arguments.
 * @param {Child[]} children
 */
export function fragment(children) {
  const node = document.createDocumentFragment();
  for (const child of children) if (child) node.append(child);
  return node;
}

/** @param {string} name An id in icons.svg. */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const node = document.createElementNS(namespace, "svg");
  node.setAttribute("class", `icon icon-${name}`);
  node.setAttribute("viewBox", "0 0 20 20");
  node.setAttribute("aria-hidden", "true");
  const use = node.appendChild(document.createElementNS(namespace, "use"));
  use.setAttribute("href", `icons.svg#${name}`);
  return node;
}
