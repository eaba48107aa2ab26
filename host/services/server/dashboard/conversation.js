// One thread: its stored turns, then those that were seen as they ran.

/** @import { Socket } from "./socket.js" */
/** @import { ThreadLine, TurnEvent } from "./types.js" */

import { element } from "./dom.js";
import { errorMessage } from "./format.js";
import { LiveTurn } from "./live-turn.js";
import { storedTurns } from "./stored-turns.js";
import { callout } from "./widgets.js";

export class Conversation {
  root = element("div", "turns");
  #socket;
  /** @type {unknown} */
  #cursor;
  /** @type {Map<string, LiveTurn>} */
  #running = new Map();
  /** @type {Promise<{cursor: unknown, lines?: ThreadLine[]}> | undefined} */
  #joining;

  /** @param {string} thread @param {Socket} socket */
  constructor(thread, socket) {
    this.thread = thread;
    this.#socket = socket;
  }

  get activity() {
    const turns = [...this.#running.values()];
    if (turns.some((turn) => turn.isAsking)) return "waiting";
    return turns.length ? "running" : "idle";
  }

  async join() {
    const joining = this.#socket.request("join", { thread: this.thread, after: this.#cursor });
    this.#joining = joining;
    try {
      const { cursor, lines } = await joining;
      if (this.#joining !== joining) return;
      if (!lines) return;
      this.#cursor = cursor;
      this.#running.clear();
      this.root.replaceChildren(storedTurns(this.thread, lines));
    } catch (error) {
      // A broken connection is followed by another join.
      if (!this.#socket.isConnected) return;
      this.#cursor = undefined;
      this.#running.clear();
      this.root.replaceChildren(callout(errorMessage(error)));
    } finally {
      if (this.#joining === joining) this.#joining = undefined;
    }
  }

  /** @param {TurnEvent} event */
  receive(event) {
    // The event is sent again after the reply to the join.
    if (this.#joining) return;
    this.#cursor = event.cursor;
    let turn = this.#running.get(event.turn);
    if (!turn) {
      turn = new LiveTurn(this.thread, event.time, (question, decision) =>
        this.#socket.request("answer", { thread: this.thread, question, decision }),
      );
      this.#running.set(event.turn, turn);
      this.root.append(turn.root);
    }
    if (event.topic === "turn.ended") this.#running.delete(event.turn);
    turn.receive(event);
  }
}
