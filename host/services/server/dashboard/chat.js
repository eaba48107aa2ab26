// The chat view: one thread's conversation, with the message box under it.

/** @import { Draft } from "./drafts.js" */
/** @import { Socket } from "./socket.js" */
/** @import { ServerStatus, Thread, ThreadState, TurnEvent } from "./types.js" */

import { ApiError, request } from "./api.js";
import { autoScroll } from "./auto-scroll.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { element, icon } from "./dom.js";
import { draftOf, NEW_THREAD, updateDraft } from "./drafts.js";
import { coalesced, follow } from "./followers.js";
import { errorMessage } from "./format.js";
import { toast } from "./notices.js";
import { returnDraft, sendDraft, stopThread, unsentRow } from "./outbox.js";
import { ThreadList } from "./thread-list.js";
import { reviewsNewThreads, ThreadPermissions } from "./thread-permissions.js";

export class Chat {
  threads = new ThreadList();
  #socket;
  #folder;
  #unsent = element("div", { role: "status" });
  #drawnUnsent = "";
  /** @type {Conversation | undefined} */
  #conversation;
  /** @type {ThreadState | undefined} */
  #state;
  /** @type {Promise<string> | undefined} */
  #starting;
  #heading = element("h1", "clipped");
  #folderWarning = element("p", "callout warning");
  #content = element("div", "column");
  #scroller = element(
    "section",
    { class: "scroller", tabindex: "0", "aria-label": "Conversation" },
    this.#content,
  );
  #scrollToEnd = autoScroll(this.#scroller, this.#content);
  #refreshState = coalesced(() => this.#readState());
  #permissions = new ThreadPermissions(this.#refreshState);
  #composer = new Composer(
    {
      send: (thread, draft) => this.#send(thread, draft),
      stop: () => stopThread(this.#socket, this.#thread),
    },
    this.#permissions.reviewSwitch,
  );

  /** @param {Socket} socket @param {ServerStatus} status */
  constructor(socket, { folder }) {
    this.#socket = socket;
    this.#folder = folder;
    const name = element("span", "clipped", folder.split("/").at(-1) || folder);
    const folderLabel = element("span", { class: "place", title: folder }, icon("folder"), name);
    const bar = element("div", "bar", this.#heading, this.#permissions.allowedButton, folderLabel);
    const dock = [this.#folderWarning, this.#unsent, this.#composer.root];
    this.root = element(
      "div",
      "view chat",
      bar,
      this.#scroller,
      element("div", "column dock", ...dock),
    );
    this.#content.append(welcome(folder));

    follow(this.root, ["threads"], this.#refreshState);
    follow(this.#composer.root, ["agents"], () => this.#refreshAgents());
    // On a phone, focusing the message would cover the answer with a keyboard.
    this.root.addEventListener("focuslost", () =>
      matchMedia("(pointer: coarse)").matches ? this.#scroller.focus() : this.#composer.focus(),
    );
    socket.on("event", (event) => this.#receive(event));
    socket.on("missed", ({ thread }) => thread === this.#thread && this.#join());
    socket.on("connect", () => this.#join());
    socket.on("disconnect", () => this.#draw());
  }

  get #thread() {
    return this.#conversation?.thread ?? NEW_THREAD;
  }

  /** @param {string} thread With `NEW_THREAD`, the first message starts one. */
  open(thread) {
    if (thread !== this.#thread) {
      this.#conversation?.leave();
      this.#conversation = thread ? new Conversation(thread, this.#socket) : undefined;
      this.#state = undefined;
      this.#content.replaceChildren(this.#conversation?.root ?? welcome(this.#folder));
      this.#join();
    }
    this.threads.select(thread);
    this.#composer.show(thread);
    this.#composer.focus();
    this.#draw();
    this.#scrollToEnd();
  }

  async #join() {
    await this.#conversation?.join();
    this.#draw();
  }

  /** @param {string} drafted The thread that the draft was written for. @param {Draft} draft */
  async #send(drafted, draft) {
    this.#scrollToEnd();
    try {
      const thread = drafted || (await this.#startThread());
      await this.#permissions.saved;
      await sendDraft(this.#socket, thread, draft);
    } catch (error) {
      returnDraft(drafted, draft, error);
    }
  }

  /** Messages that are sent before the thread is there all go to it. */
  #startThread() {
    const create = async () => {
      /** @type {Thread} */
      const { id } = await this.#socket.request("create", { review: reviewsNewThreads() });
      if (this.root.isConnected && !this.#conversation) {
        updateDraft(id, draftOf(NEW_THREAD));
        updateDraft(NEW_THREAD, { text: "", images: [] });
        history.replaceState(null, "", `#/chat/${id}`);
        dispatchEvent(new HashChangeEvent("hashchange"));
      }
      return id;
    };
    this.#starting ??= create().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  /** @param {TurnEvent} event */
  #receive(event) {
    if (event.thread !== this.#thread) return;
    this.#conversation?.receive(event);
    if (event.topic !== "model.text") this.#draw();
  }

  async #readState() {
    const thread = this.#thread;
    if (thread === NEW_THREAD) return;
    /** @type {ThreadState | undefined} */
    const state = await request(`threads/${thread}/state`).catch(() => {});
    // The conversation says why a thread cannot be read, and the sidebar that the server has gone.
    if (!state || thread !== this.#thread) return;
    this.#state = state;
    this.#draw();
  }

  #refreshAgents() {
    const report = (/** @type {unknown} */ error) =>
      error instanceof ApiError && toast(errorMessage(error), "bad");
    return this.#composer.agent.refresh().catch(report);
  }

  #draw() {
    const state = this.#state;
    const canStop = this.#conversation?.canStop || (state?.activity ?? "idle") !== "idle";
    this.#composer.setState(this.#socket.isConnected, canStop);
    this.#composer.agent.setAssigned(state?.agents ?? []);
    this.#permissions.show(this.#thread, state);
    this.#drawUnsent(state?.unsent ?? []);
    const isLoading = this.#conversation && !state;
    this.#heading.textContent = state?.title || (isLoading ? "Thread" : "New thread");
    const began = state?.folder ?? this.#folder;
    this.#folderWarning.hidden = began === this.#folder;
    this.#folderWarning.textContent = `This thread began in ${began}. Here it goes on in ${this.#folder}.`;
    if (this.root.isConnected) document.title = `${this.#heading.textContent} · AgentOS`;
  }

  /** @param {ThreadState["unsent"]} messages */
  #drawUnsent(messages) {
    const wanted = JSON.stringify(messages);
    if (wanted === this.#drawnUnsent) return;
    this.#drawnUnsent = wanted;
    this.#unsent.replaceChildren(
      ...messages.map((it) => unsentRow(this.#socket, this.#thread, it)),
    );
  }
}

/** @param {string} folder */
function welcome(folder) {
  return element(
    "div",
    "welcome",
    element("img", { src: "logo.svg", alt: "", width: "44", height: "44" }),
    element("h2", "", "What shall we work on?"),
    element("p", "muted", "You see every call that an agent makes, and can undo its edits."),
    element("code", "place", icon("folder"), folder),
  );
}
