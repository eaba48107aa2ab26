/** @import { ToolCall, FileChange, Content, Payloads, QuestionOutcome, ToolResult } from "./types.js" */

import { argumentList, argumentSummary } from "./arguments.js";
import { diffs } from "./diff.js";
import { element, fragment, icon } from "./dom.js";
import { isPicture, pictureRow } from "./pictures.js";
import { visible, visibleLine } from "./visible.js";
import { disclosure } from "./widgets.js";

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
  #statusIcon = element("span", { class: "mark", role: "img" });
  #remark = element("span", "remark");
  #output = element("pre", { class: "output", tabindex: "0" });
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
    if (isSimulated) this.addRemark("simulated");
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

  /** @param {QuestionOutcome} outcome @param {FileChange[]} changes What was asked about. */
  resume({ decision, label, now }, changes) {
    for (const wait of this.waits) wait.to ??= now;
    this.addRemark(label);
    if (this.state === "waiting") this.#setState("running");
    // An approved change shows with its result.
    if (!changes.length || (decision ?? "deny") !== "deny") return;
    const title = decision ? "The change that was not made" : "The change that was asked about";
    this.root.append(disclosure(title, diffs(changes, INITIAL_DIFF_LINES)));
  }

  /** @param {string} text */
  addRemark(text) {
    this.#remark.append(this.#remark.hasChildNodes() ? `, ${text}` : text);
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

  /** @param {ToolResult} result @param {number} now */
  finish({ text, content, data, changes, error, skipped }, now) {
    this.ended = now;
    this.#content = content;
    // A command's exit status, or a response's, is a failure that its tool reports as data.
    const hasFailed = error !== undefined || data?.success === false;
    const failure = (error ? this.#outputText : "") + text.slice(0, MAX_OUTPUT_CHARACTERS);
    this.#output.replaceChildren(hasFailed ? visible(failure) : "");
    this.#setState(
      error?.code === "cancelled" || skipped ? "unfinished" : hasFailed ? "failed" : "done",
    );
    if (skipped) this.addRemark("skipped");
    this.#renderDetails();
    this.root.append(fragment([pictureRow(content, "A picture that the call gave")]));
    if (!this.isSimulated) this.#showChanges(changes);
  }

  /**
   * Ends a call that has no result when its turn is over.
   * @param {number} now
   */
  markUnfinished(now) {
    if (this.state !== "running" && this.state !== "waiting") return;
    this.ended = now;
    this.#setState("unfinished");
  }

  /** @param {FileChange[]} changes */
  #showChanges(changes) {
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
    const parts = [
      argumentList(this.call.arguments),
      ...this.#content.filter((piece) => !isPicture(piece)).map(contentBlock),
    ];
    this.#details.append(element("div", "call-details", ...parts));
  }
}

/** @param {Content} piece */
function contentBlock(piece) {
  if (piece.type === "media") return element("p", "muted", `[${piece.mime_type}]`);
  const text = piece.type === "text" ? piece.text : JSON.stringify(piece.data, null, 2);
  return element("pre", { class: "block", tabindex: "0" }, visible(text ?? ""));
}
