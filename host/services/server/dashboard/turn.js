// How a turn looks.

/** @import { Child } from "./dom.js" */
/** @import { Model, Payloads, ToolCall } from "./types.js" */

import { CallRow } from "./call.js";
import { element, fragment, icon } from "./dom.js";
import { pictureRow } from "./pictures.js";
import { Reply } from "./reply.js";
import { Timeline } from "./timeline.js";
import { disclosure, time } from "./widgets.js";

export class Turn {
  timeline = new Timeline();
  #footer = element("div", "turn-footer");
  #progress = element("span");
  #undoSlot = element("span", "undo");
  #message = element("div", "message");
  #body = element("div", "turn-body");
  root = element("article", "turn", this.#message, this.#body, this.timeline.root, this.#footer);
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
  /**
   * The turn's entry in the history.
   * @type {number | null}
   */
  undo = null;
  /**
   * The worker that makes each call, for those that a worker makes.
   * @type {Map<string, string>}
   */
  #workers = new Map();

  get hasMessage() {
    return this.#message.hasChildNodes();
  }

  /** @param {Payloads["workspace.message_received"]} message @param {string} timestamp */
  setMessage({ text, images = [], speaker, background }, timestamp) {
    const spoken = speaker && `${speaker.name ?? "Someone"}, aloud`;
    const sender = background ? "A plugin" : (spoken ?? "You");
    this.#message.replaceChildren(
      fragment([
        ...messageParts(sender, text, timestamp),
        pictureRow(images, "An attached picture"),
      ]),
    );
  }

  /** @param {string} text @param {string} timestamp */
  addSteering(text, timestamp) {
    this.add(element("div", "message", ...messageParts("You", text, timestamp)));
  }

  /** @param {string} agent @param {Model} model */
  setSpeaker(agent, model) {
    if (this.#speaker === `${agent} ${model.model}`) return;
    this.#speaker = `${agent} ${model.model}`;
    this.add(byline(agent, model));
  }

  /** @param {string} call The call that delegated. @param {string} agent @param {Model} model */
  setWorker(call, agent, model) {
    this.calls.get(call)?.root.append(byline(agent, model));
  }

  /** @param {string[]} calls @param {string} worker */
  expectCalls(calls, worker) {
    for (const id of calls) this.#workers.set(id, worker);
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
    const worker = this.#workers.get(call.id);
    if (worker) row.addRemark(`by ${worker}`);
    // Some models send blank text between calls.
    if (!this.#reasoning && !this.reply?.text.trim()) this.discardText();
    const groups = this.#body.querySelectorAll(":scope > :not(.question)");
    const last = groups[groups.length - 1];
    if (last?.matches(".calls")) last.append(row.root);
    else this.add(element("ul", { class: "calls", "aria-label": "Calls" }, row.root));
    return row;
  }

  /** @param {string} text */
  setProgress(text) {
    if (!this.#progress.parentNode) this.#footer.append(icon("running"), this.#progress);
    this.#progress.textContent = text;
  }

  /** @param {number | null} undo @param {Child[]} facts */
  setFooter(undo, ...facts) {
    this.undo = undo;
    this.#footer.replaceChildren(fragment([this.#undoSlot, ...facts]));
  }

  /** @param {HTMLElement | undefined} control */
  setUndoControl(control) {
    if (this.#undoSlot.textContent === (control?.textContent ?? "")) return;
    const hadFocus = this.#undoSlot.contains(document.activeElement);
    this.#undoSlot.replaceChildren(fragment([control]));
    if (hadFocus) control?.focus();
  }
}

/** @param {string} sender @param {string} text @param {string} timestamp */
function messageParts(sender, text, timestamp) {
  const heading = element("div", "byline", element("strong", "", sender), time(timestamp));
  return [heading, element("p", { dir: "auto" }, text)];
}

/** @param {string} agent @param {Model} model A turn with no stored events lacks `remote`. */
function byline(agent, { model, remote }) {
  const location = remote
    ? element("span", "badge warning", icon("remote"), `Text goes to ${remote}`)
    : remote === null && element("span", "badge good", icon("local"), "Stays on this machine");
  return element(
    "div",
    "byline",
    element("strong", "", agent),
    element("span", "", model),
    location,
  );
}
