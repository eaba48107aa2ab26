// Draws a model's Markdown, which is untrusted. Nodes are built from markdown-it's tokens, so no
// string is ever parsed as HTML.

/** @import { StateBlock, Token } from "./vendor/markdown-it.esm.min.mjs" */

import { element, fragment } from "./dom.js";
import MarkdownIt from "./vendor/markdown-it.esm.min.mjs";
import { escapeHidden, visible } from "./visible.js";

// Text that passes any of these limits is shown as written, so that no reply can freeze the page.
/** A hidden character counts as its code, since it may take a node. */
const MAX_CHARACTERS = 200_000;
/** Each of markdown-it's tokens makes at most one node, and ordinary text has five for a line. */
const MAX_TOKENS = 20_000;
/** A list takes two levels. This is below the 100 at which markdown-it drops what is inside. */
const MAX_DEPTH = 40;
/** Ordinary text takes one or two steps for a line. */
const MAX_PARSER_STEPS = 50_000;

const parser = new MarkdownIt({ html: false, linkify: true }).disable([
  // It would replace a carriage return or a NUL, which code must show.
  "normalize",
  // An entity is HTML, and stays text like the rest.
  "entity",
  // A link definition would hide its line.
  "reference",
  // The first dash of a list would turn the line above into a heading while a reply streams.
  "lheading",
]);
parser.validateLink = (url) => /^https?:\/\//i.test(url) && URL.canParse(url);
// Decoding an address for display would let one host pass for another.
parser.normalizeLink = parser.normalizeLinkText = (url) => url;
parser.linkify.set({ fuzzyLink: false });
parser.block.ruler.before("table", "step_limit", countStep, { alt: ["paragraph", "blockquote"] });

/** @param {string} source */
export function markdown(source) {
  const text = source.replaceAll("\r\n", "\n");
  const escaped = escapeHidden(text);
  try {
    if (escaped.length > MAX_CHARACTERS) throw new RangeError("too long");
    const blocks = parser.parse(text, { steps: 0 });
    return render(blocks.flatMap((it) => (it.type === "inline" ? (it.children ?? []) : it)));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return fragment([element("p", "verbatim", escaped)]);
  }
}

/**
 * Runs for each line that the parser looks at, and matches none. Some quotes take quadratic time,
 * and a table makes cells that its rows do not have.
 * @param {StateBlock} state
 */
function countStep({ env, tokens }) {
  const steps = Number(env.steps) + 1;
  if (steps > MAX_PARSER_STEPS || tokens.length > MAX_TOKENS) throw new RangeError("too complex");
  env.steps = steps;
  return false;
}

/** @param {Token[]} tokens */
function render(tokens) {
  if (tokens.length > MAX_TOKENS) throw new RangeError("too complex");
  const root = fragment([]);
  /** @type {Element[]} */
  const open = [];
  for (const token of tokens) {
    const parent = open.at(-1) ?? root;
    if (token.nesting === 1) open.push(parent.appendChild(container(token)));
    else if (token.nesting === -1) open.pop();
    else parent.append(leaf(token, open.at(-1)));
    if (open.length > MAX_DEPTH) throw new RangeError("too deep");
  }
  // Set last, since each node that is added to such a paragraph makes the browser search it.
  for (const paragraph of root.querySelectorAll("p")) paragraph.dir = "auto";
  return root;
}

/** @param {Token} token */
function container(token) {
  switch (token.type) {
    case "heading_open":
      return element(token.markup.length < 3 ? "h2" : "h3");
    case "ordered_list_open":
      return element("ol", { start: token.attrGet("start")?.toString() });
    case "link_open":
      return link(String(token.attrGet("href")), token.info === "auto" ? "address" : undefined);
    default:
      return element(/** @type {keyof HTMLElementTagNameMap} */ (token.tag));
  }
}

/** @param {Token} token @param {Element} [parent] */
function leaf(token, parent) {
  const { type, content } = token;
  switch (type) {
    case "code_inline":
      return element("code", "", visible(content));
    case "code_block":
    case "fence":
      return element("pre", { class: "block", tabindex: "0" }, visible(content.replace(/\n$/, "")));
    case "softbreak":
    case "hardbreak":
      return "\n";
    case "hr":
      return element("hr");
    case "image": {
      // Fetching an image could carry text away, so it becomes a link.
      const url = String(token.attrGet("src"));
      return url ? link(url, undefined, content || visible(url)) : content;
    }
    default:
      return parent?.className === "address" ? visible(content) : content;
  }
}

/** @param {string} url @param {string} [className] @param {Node | string} [label] */
function link(url, className, label) {
  // markdown-it makes a link of `[label]()` although the empty address is not valid.
  if (!parser.validateLink(url)) return element("span", "", label);
  const { href } = new URL(url);
  const attributes = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return element("a", { class: className, ...attributes }, label);
}
