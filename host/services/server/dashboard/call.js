/** @import { ToolCall, FileChange, Content, Decision, CallOutcome, Payloads } from "./types.js" */

import { argumentList, argumentSummary } from "./arguments.js";
import { diffs } from "./diff.js";
import { element, icon } from "./dom.js";
import { visible, visibleLine } from "./visible.js";

/** A command may print without end, and its result follows anyway. */
const MAX_OUTPUT_CHARACTERS = 4000;
/** One large write must not scroll the conversation away. */
const INITIAL_DIFF_LINES = 24;
/** Their results say in a sentence what they did to a task or a note. */
const TOOLS_THAT_TELL = /^(tasks|knowledge)_/;

const ICONS = {
  running: "running",
  waiting: "waiting",
  done: "check",
  failed: "cross",
  unfinished: "stop",
};

/** One call in the conversation, and what the timeline needs to know of it. */
export class CallRow {
  /** @type {keyof typeof ICONS} */
  state = "running";
  /** @type {number | undefined} */
  started;
  /** @type {number | undefined} */
  ended;
  /** @type {{from: number, to?: number}[]} */
  waits = [];
  hasChanges = false;
  #statusIcon = element("span", { class: "mark", role: "img" });
  #remark = element("span", "remark clipped");
  #output = element("pre", "output");
  #outputText = "";
  /** @type {Content[]} */
  #content = [];
  #details;

  /** @param {ToolCall} call @param {boolean} isSimulated */
  constructor(call, isSimulated) {
    this.call = call;
    this.isSimulated = isSimulated;
    const summary = element(
      "summary",
      "",
      this.#statusIcon,
      element("code", "tool", visibleLine(call.tool)),
      element("code", "muted clipped", argumentSummary(call.arguments)),
      this.#remark,
    );
    this.#details = element("details", "", summary);
    this.#details.addEventListener("toggle", () => this.#renderDetails());
    this.root = element("li", "call", this.#details, this.#output);
    this.#setState("running");
    if (isSimulated) this.setRemark("simulated");
  }

  /** @param {number} now */
  start(now) {
    this.started ??= now;
  }

  /** @param {number} now */
  wait(now) {
    this.waits.push({ from: now });
    this.#setState("waiting");
  }

  /** @param {Decision} decision @param {number} now */
  resume(decision, now) {
    for (const wait of this.waits) wait.to ??= now;
    this.setRemark(decision === "deny" ? "denied" : "approved");
    if (this.state === "waiting") this.#setState("running");
  }

  /** @param {string} text */
  setRemark(text) {
    this.#remark.textContent = text;
  }

  /** @param {number} started @param {number} ended */
  setTimes(started, ended) {
    this.started = started;
    this.ended = ended;
  }

  /** @param {Payloads["tool.progress"]} progress */
  showProgress({ done, total, message }) {
    const share = total ? `${done} of ${total}` : String(done);
    this.#output.replaceChildren(visible(`${this.#outputText}${share} ${message}`));
  }

  /** @param {string} text */
  addOutput(text) {
    const lines = text.endsWith("\n") ? text : `${text}\n`;
    this.#outputText = (this.#outputText + lines).slice(-MAX_OUTPUT_CHARACTERS);
    this.#output.replaceChildren(visible(this.#outputText));
    this.#output.scrollTop = this.#output.scrollHeight;
  }

  /** @param {CallOutcome} outcome @param {number} [now] */
  finish({ content = [], data, changes = [], error }, now) {
    this.ended = now;
    this.#content = error ? [] : content;
    this.#output.replaceChildren(error ? visible(error.message) : "");
    this.#setState(error || data?.success === false ? "failed" : "done");
    this.#renderDetails();
    if (!this.isSimulated) this.showChanges(changes);
  }

  /**
   * Ends a call that has no result when its turn is over.
   * @param {number} [now]
   */
  markUnfinished(now) {
    if (this.state !== "running" && this.state !== "waiting") return;
    this.ended = now;
    this.#setState("unfinished");
  }

  /** @param {FileChange[]} changes */
  showChanges(changes) {
    this.hasChanges = changes.length > 0;
    const isTold = (/** @type {FileChange} */ change) =>
      TOOLS_THAT_TELL.test(this.call.tool) && (change.plugin_file || change.timer);
    const shown = changes.filter((change) => !isTold(change));
    if (shown.length < changes.length) {
      const [result] = this.#content;
      const sentence = result?.type === "text" ? result.text?.split("\n")[0] : "";
      this.#output.replaceChildren(visible(sentence ?? ""));
    }
    if (shown.length > 0) this.root.append(diffs(shown, INITIAL_DIFF_LINES));
  }

  /** @param {keyof typeof ICONS} state */
  #setState(state) {
    this.state = this.root.dataset.state = this.#statusIcon.ariaLabel = state;
    this.#statusIcon.replaceChildren(icon(ICONS[state]));
  }

  /** Builds the details only while they are open, since a result can be megabytes. */
  #renderDetails() {
    this.#details.querySelector(".call-details")?.remove();
    if (!this.#details.open) return;
    const parts = [argumentList(this.call.arguments), ...this.#content.map(contentBlock)];
    this.#details.append(element("div", "call-details", ...parts));
  }
}

/** @param {Content} piece */
function contentBlock(piece) {
  if (piece.type !== "media") {
    const text = piece.type === "text" ? piece.text : JSON.stringify(piece.data, null, 2);
    return element("pre", { class: "block", tabindex: "0" }, visible(text ?? ""));
  }
  if (!/^image\/(png|jpeg|gif|webp)$/.test(piece.mime_type)) {
    return element("p", "muted", `[${piece.mime_type}]`);
  }
  const source = `data:${piece.mime_type};base64,${piece.base64}`;
  return element("img", { src: source, alt: "The image that the call gave" });
}
