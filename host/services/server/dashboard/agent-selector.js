/** @import { Agent } from "./types.js" */

import { request } from "./api.js";
import { element } from "./dom.js";
import { options } from "./widgets.js";

/** Shows who answers in the thread, and lets another be chosen for the next message. */
export class AgentSelector {
  root = element("select", { "aria-label": "Agent" });
  /** @type {string[]} */
  #usable = [];
  #assigned = "";
  #chosen = "";
  #drawn = "";

  /** @param {(agent: string) => unknown} onChoice */
  constructor(onChoice) {
    this.root.addEventListener("change", () => {
      this.#chosen = this.root.value;
      onChoice(this.#chosen);
    });
  }

  async refresh() {
    /** @type {Agent[]} */
    const agents = await request("agents");
    const usable = agents.filter(({ status }) => status === "ready" || status === "stale");
    this.#usable = usable.map(({ name }) => name);
    this.#draw();
  }

  /** @param {string[]} agents There are none before a thread has begun. */
  setAssigned(agents) {
    this.#assigned = agents.join(", ");
    this.#draw();
  }

  /** @param {string} agent */
  choose(agent) {
    this.#chosen = agent;
    this.#draw();
  }

  #draw() {
    const others = new Set([...this.#usable, this.#chosen]);
    if (this.#chosen !== this.#assigned) others.delete(this.#assigned);
    others.delete("");
    // Replacing the options would close the list while someone chooses from it.
    const wanted = JSON.stringify([this.#assigned, ...others]);
    if (wanted !== this.#drawn) {
      const kept = element("option", { value: "" }, this.#assigned || "Default agent");
      this.root.replaceChildren(kept, ...options([...others]));
      this.#drawn = wanted;
    }
    if (this.root.value !== this.#chosen) this.root.value = this.#chosen;
  }
}
