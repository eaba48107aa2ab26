/** @import { Agent } from "./types.js" */

import { request } from "./api.js";
import { element, icon } from "./dom.js";
import { errorMessage } from "./format.js";
import { button, form, options } from "./widgets.js";

/** @typedef {{agent?: string, interactive: boolean, plan: boolean}} SendOptions */

/**
 * @typedef {object} ComposerActions
 * @property {(text: string, sendOptions: SendOptions) => Promise<void>} send
 * @property {() => unknown} stop
 */

/** A reload must not switch off a safeguard. */
const REVIEW_KEY = "agentos-review";

export class Composer {
  #text = element("textarea", { rows: "1", "aria-label": "Message" });
  #defaultAgent = element("option", { value: "" }, "Thread’s agent");
  #agent = element("select", { "aria-label": "Agent" }, this.#defaultAgent);
  #review = element("input", { type: "checkbox", role: "switch" });
  #plan = element("input", { type: "checkbox", role: "switch" });
  #send = element("button", { class: "primary square", "aria-label": "Send" }, icon("send"));
  #error = element("div", { role: "alert" });
  #queue = element("div", { role: "status" });
  #stop;
  /** @type {Map<string | undefined, string>} */
  #drafts = new Map();
  /** @type {string | undefined} */
  #thread;

  /** @param {ComposerActions} actions */
  constructor({ send, stop }) {
    this.#stop = button("", stop, icon("stop"), "Stop");
    const controls = element(
      "div",
      "composer-controls",
      this.#agent,
      element("label", "switch", this.#review, "Review changes"),
      element("label", "switch", this.#plan, "Plan first"),
      element("div", "actions", this.#stop, this.#send),
    );
    // Not awaited, since a message may wait behind a turn and the next may be sent meanwhile.
    const box = form("composer", () => void this.#submit(send), this.#text, controls);
    this.root = element("div", "column dock", this.#error, this.#queue, box);

    this.#text.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#send.click();
    });
    this.#review.checked = localStorage.getItem(REVIEW_KEY) === "true";
    this.#review.addEventListener("change", () =>
      localStorage.setItem(REVIEW_KEY, String(this.#review.checked)),
    );
  }

  /** @param {string | undefined} thread */
  enter(thread) {
    if (thread !== this.#thread) {
      this.#drafts.set(this.#thread, this.#text.value);
      this.#thread = thread;
      this.#text.value = this.#drafts.get(thread) ?? "";
      this.#agent.value = "";
      this.#error.replaceChildren();
    }
    this.#text.focus();
  }

  /**
   * Moves the draft for a new thread to the thread that was made for it.
   * @param {string} thread
   */
  assignDraft(thread) {
    this.#drafts.delete(undefined);
    this.#thread = thread;
  }

  /** @param {boolean} isConnected @param {boolean} isRunning */
  setState(isConnected, isRunning) {
    if (!isRunning && document.activeElement === this.#stop) this.#text.focus();
    this.#stop.hidden = !isRunning;
    this.#send.disabled = !isConnected;
    this.#text.placeholder = isConnected ? "Write a message" : "Waiting for the server…";
  }

  async refreshAgents() {
    /** @type {Agent[]} */
    const agents = await request("agents");
    const usable = agents.filter(({ status }) => status === "ready" || status === "stale");
    const names = usable.map(({ name }) => name);
    const [, ...shown] = [...this.#agent.options].map(({ value }) => value);
    if (String(names) === String(shown)) return;
    const chosen = this.#agent.value;
    this.#agent.replaceChildren(this.#defaultAgent, ...options(names));
    this.#agent.value = names.includes(chosen) ? chosen : "";
  }

  /** @param {ComposerActions["send"]} send */
  async #submit(send) {
    const text = this.#text.value;
    if (!text.trim()) return;
    this.#text.value = "";
    this.#text.focus();
    this.#error.replaceChildren();
    const agent = this.#agent.value || undefined;
    const queued = element("p", "note clipped", `Queued: ${text}`);
    if (!this.#stop.hidden) this.#queue.append(queued);
    try {
      await send(text, { agent, interactive: this.#review.checked, plan: this.#plan.checked });
    } catch (error) {
      this.#text.value = [text, this.#text.value].filter(Boolean).join("\n");
      this.#error.replaceChildren(element("p", "callout bad", errorMessage(error)));
    } finally {
      queued.remove();
    }
  }
}
