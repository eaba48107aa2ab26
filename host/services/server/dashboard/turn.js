// How a turn looks, whether it is running or stored.

/** @import { ToolCall, Model } from "./types.js" */

import { CallRow } from "./call.js";
import { element, icon } from "./dom.js";
import { Reply } from "./reply.js";
import { Timeline } from "./timeline.js";
import { undoButton } from "./undo.js";
import { disclosure, time } from "./widgets.js";

export class Turn {
  timeline = new Timeline();
  footer = element("div", "turn-footer");
  #message = element("div", "message");
  #body = element("div", "turn-body");
  root = element("article", "turn", this.#message, this.#body, this.timeline.root, this.footer);
  /** @type {Map<string, CallRow>} */
  calls = new Map();
  /**
   * The text since the last call.
   * @type {Reply | undefined}
   */
  reply;
  /** @type {HTMLElement | undefined} */
  #reasoning;
  #speaker = "";

  /** @param {string} text @param {string} timestamp */
  setMessage(text, timestamp) {
    const byline = element("div", "byline", element("strong", "", "You"), time(timestamp));
    this.#message.replaceChildren(byline, element("p", { dir: "auto" }, text));
  }

  /** @param {string} agent @param {Model} model A stored turn does not say where it ran. */
  setSpeaker(agent, { model, remote }) {
    if (this.#speaker === `${agent} ${model}`) return;
    this.#speaker = `${agent} ${model}`;
    const locationBadge = remote
      ? element("span", "badge warning", icon("remote"), `Text goes to ${remote}`)
      : remote === null && element("span", "badge good", icon("local"), "Stays on this machine");
    const names = [element("strong", "", agent), element("span", "", model)];
    this.add(element("div", "byline", ...names, locationBadge));
  }

  /** @param {HTMLElement} block */
  add(block) {
    this.closeText();
    this.#body.append(block);
  }

  /** @param {string} text */
  addNote(text) {
    this.add(element("p", "note", text));
  }

  /** @param {string} text */
  addText(text) {
    if (!this.reply) {
      this.reply = new Reply();
      this.#body.append(this.reply.root);
    }
    this.reply.append(text);
  }

  /** @param {string} text */
  addReasoning(text) {
    if (!this.#reasoning) {
      this.#reasoning = element("p", "reasoning");
      this.#body.append(disclosure("Reasoning", this.#reasoning));
    }
    this.#reasoning.append(text);
  }

  closeText() {
    this.reply?.draw();
    this.reply = this.#reasoning = undefined;
  }

  discardText() {
    this.reply?.root.remove();
    this.#reasoning?.parentElement?.remove();
    this.closeText();
  }

  /**
   * Returns the row of this call, which is added if it is new.
   * @param {ToolCall} call
   * @param {boolean} [isSimulated]
   */
  row(call, isSimulated = false) {
    const known = this.calls.get(call.id);
    if (known) return known;
    const row = new CallRow(call, isSimulated);
    this.calls.set(call.id, row);
    // Some models send blank text between calls.
    if (!this.#reasoning && !this.reply?.text.trim()) this.discardText();
    const groups = this.#body.querySelectorAll(":scope > :not(.question)");
    const last = groups[groups.length - 1];
    if (last?.matches(".calls")) last.append(row.root);
    else this.add(element("ul", { class: "calls", "aria-label": "Calls" }, row.root));
    return row;
  }

  /** @param {number} id @param {string} thread */
  offerUndo(id, thread) {
    // The history also lists a turn that only acted outside, where there is nothing to take back.
    const hasChanges = [...this.calls.values()].some((row) => row.hasChanges);
    if (hasChanges) this.footer.prepend(undoButton(id, thread));
  }
}
