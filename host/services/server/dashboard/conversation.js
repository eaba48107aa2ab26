// One thread's turns: the last that are stored, then those that run, whichever process runs them.

/** @import { Socket } from "./socket.js" */
/** @import { HistoryEntry, ListPage, TurnEvent } from "./types.js" */

import { request, requestPage } from "./api.js";
import { element } from "./dom.js";
import { coalesced, follow } from "./followers.js";
import { errorMessage } from "./format.js";
import { announce } from "./notices.js";
import { TurnPresenter } from "./turn-presenter.js";
import { undoControl } from "./undo.js";
import { button, callout } from "./widgets.js";

/** A thread may have thousands of turns, and the reader wants the last. */
const TURNS_PER_PAGE = 30;
const QUESTION_TOPICS = ["tool.approval_requested", "goal.proposed", "model.question"];

/** @typedef {{cursor: unknown, events?: TurnEvent[], earlier?: string | null}} JoinReply */

export class Conversation {
  root = element("div", "turns");
  #socket;
  /** @type {unknown} */
  #cursor;
  /** @type {Map<string, TurnPresenter>} */
  #turns = new Map();
  /** @type {Promise<JoinReply> | undefined} */
  #joining;
  /** @type {(() => Promise<ListPage<TurnEvent>>) | undefined} */
  #loadEarlier;
  #more = button("more", () => this.#showEarlier(), "Show earlier turns");
  #refreshUndos = coalesced(() => this.#readUndos());

  /** @param {string} thread @param {Socket} socket */
  constructor(thread, socket) {
    this.thread = thread;
    this.#socket = socket;
    follow(this.root, ["history"], this.#refreshUndos);
  }

  /** Whether this server is running a turn, which Stop would end. */
  get canStop() {
    return [...this.#turns.values()].some((it) => it.isRunning && !it.isElsewhere);
  }

  async join() {
    if (!this.#socket.isConnected) return;
    const fields = { thread: this.thread, after: this.#cursor, turns: TURNS_PER_PAGE };
    const joining = this.#socket.request("join", fields);
    this.#joining = joining;
    try {
      const reply = await joining;
      if (this.#joining === joining && reply.events) this.#startOver(reply);
    } catch (error) {
      // A broken connection is followed by another join.
      if (!this.#socket.isConnected) return;
      this.#startOver({ cursor: undefined });
      this.root.append(callout(errorMessage(error)));
    } finally {
      if (this.#joining === joining) this.#joining = undefined;
    }
  }

  leave() {
    // Without a connection, the server has forgotten the thread anyway.
    this.#socket.request("leave", { thread: this.thread }).catch(() => {});
  }

  /** @param {TurnEvent} event */
  receive(event) {
    // The event is sent again after the reply to the join.
    if (this.#joining) return;
    this.#cursor = event.cursor;
    const { turn } = this.#apply(event, (root) => this.root.append(root));
    if (event.topic === "turn.ended") {
      // Its sender is told why a message was refused.
      if (!turn.hasMessage) turn.root.remove();
      this.#refreshUndos();
      announce(event.payload.text ?? event.payload.error?.message ?? "");
    } else if (QUESTION_TOPICS.includes(event.topic)) {
      announce("A question needs an answer. Press Escape and then A to go to it.");
    }
  }

  /** @param {JoinReply} reply */
  #startOver({ cursor, events = [], earlier }) {
    this.#cursor = cursor;
    this.#turns.clear();
    const query = { limit: String(TURNS_PER_PAGE), after: earlier ?? "" };
    const next = () => requestPage(`threads/${this.thread}/events`, query);
    this.root.replaceChildren(this.#more);
    this.#prepend({ items: events, next: earlier ? next : undefined });
  }

  /** Returns the last of the turns that it has added. @param {ListPage<TurnEvent>} page */
  #prepend({ items, next }) {
    /** @type {HTMLElement[]} */
    const roots = [];
    for (const event of items) this.#apply(event, (root) => roots.push(root));
    this.#more.after(...roots);
    this.#loadEarlier = next;
    this.#more.hidden = !next;
    this.#refreshUndos();
    return roots.at(-1);
  }

  async #showEarlier() {
    const load = this.#loadEarlier;
    const page = await load?.();
    if (!page || load !== this.#loadEarlier) return;
    const nearest = this.#prepend(page);
    nearest?.setAttribute("tabindex", "-1");
    nearest?.focus();
  }

  /** @param {TurnEvent} event @param {(root: HTMLElement) => unknown} place Takes a new turn. */
  #apply(event, place) {
    let presenter = this.#turns.get(event.turn);
    if (!presenter) {
      const { thread } = this;
      presenter = new TurnPresenter((it) => this.#socket.request("answer", { thread, ...it }));
      this.#turns.set(event.turn, presenter);
      place(presenter.turn.root);
    }
    presenter.receive(event);
    return presenter;
  }

  async #readUndos() {
    const turns = [...this.#turns.values()].flatMap(({ turn }) => (turn.undo ? turn : []));
    if (!turns.length) return;
    /** @type {HistoryEntry[] | undefined} */
    const entries = await request(`history?ids=${turns.map(({ undo }) => undo)}`).catch(() => {});
    // They are read again after a reconnect, and Changes says what is wrong with the history.
    if (!entries) return;
    for (const turn of turns) {
      const entry = entries.find(({ id }) => id === turn.undo);
      turn.setUndoControl(undoControl(entry, this.thread));
    }
  }
}
