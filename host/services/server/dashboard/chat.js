/** @import { SendOptions } from "./composer.js" */
/** @import { Socket } from "./socket.js" */
/** @import { ServerStatus, Thread, TurnEvent } from "./types.js" */

import { ApiError } from "./api.js";
import { autoScroll } from "./auto-scroll.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { element, icon } from "./dom.js";
import { errorMessage } from "./format.js";
import { toast } from "./notices.js";
import { ThreadList } from "./thread-list.js";

export class Chat {
  threads = new ThreadList();
  #socket;
  #welcome;
  /**
   * Each thread that was opened stays joined, so that a question in one shows from any view.
   * @type {Map<string, Conversation>}
   */
  #conversations = new Map();
  /** @type {Conversation | undefined} */
  #current;
  #heading = element("h1", "clipped");
  #folder;
  #folderWarning = element("p", "callout warning");
  #content = element("div", "column");
  #scroller = element(
    "section",
    { class: "scroller", tabindex: "0", "aria-label": "Conversation" },
    this.#content,
  );
  #scrollToEnd = autoScroll(this.#scroller, this.#content);
  #composer = new Composer({
    send: (text, sendOptions) => this.#send(text, sendOptions),
    stop: () => this.#socket.request("cancel", { thread: this.#current?.thread }),
  });

  /** @param {Socket} socket @param {ServerStatus} status */
  constructor(socket, { folder }) {
    this.#socket = socket;
    this.#folder = folder;
    this.#welcome = welcome(folder);
    const name = element("span", "clipped", folder.split("/").at(-1) || folder);
    const folderLabel = element("span", { class: "place", title: folder }, icon("folder"), name);
    const bar = element("div", "bar", this.#heading, folderLabel);
    this.root = element("div", "view chat", bar, this.#scroller, this.#composer.root);
    this.#composer.root.prepend(this.#folderWarning);

    socket.on("event", (event) => this.#receive(event));
    socket.on("missed", ({ thread }) => this.#join(this.#conversations.get(thread)));
    socket.on("connect", () => {
      for (const conversation of this.#conversations.values()) this.#join(conversation);
      this.#refresh();
      this.#showState();
    });
    socket.on("disconnect", () => this.#showState());
    // Other processes add threads and agents, and nothing tells of that.
    addEventListener("focus", () => socket.isConnected && this.#refresh());
  }

  /** @param {string | undefined} thread If there is no thread, the first message starts one. */
  open(thread) {
    const known = this.#conversations.get(thread ?? "");
    this.#show(known ?? (thread ? this.#add(thread) : undefined));
    if (!known) this.#join(this.#current);
    this.#composer.enter(thread);
  }

  /** @param {string} thread */
  #add(thread) {
    const conversation = new Conversation(thread, this.#socket);
    this.#conversations.set(thread, conversation);
    return conversation;
  }

  /** @param {Conversation | undefined} conversation */
  #show(conversation) {
    this.#current = conversation;
    this.#content.replaceChildren(conversation?.root ?? this.#welcome);
    this.threads.select(conversation?.thread);
    this.#showState();
    this.#showTitle();
    this.#scrollToEnd();
  }

  /** @param {Conversation | undefined} conversation */
  async #join(conversation) {
    if (!conversation || !this.#socket.isConnected) return;
    await conversation.join();
    this.threads.setActivity(conversation.thread, conversation.activity);
    this.#showState();
  }

  /** @param {string} text @param {SendOptions} sendOptions */
  async #send(text, sendOptions) {
    const thread = this.#current?.thread ?? (await this.#start());
    this.#scrollToEnd();
    await this.#socket.request("send", { thread, text, ...sendOptions });
    this.#refresh();
  }

  async #start() {
    /** @type {Thread} */
    const { id } = await this.#socket.request("create", {});
    const conversation = this.#add(id);
    if (this.root.isConnected && !this.#current) {
      history.replaceState(null, "", `#/chat/${id}`);
      this.#composer.assignDraft(id);
      dispatchEvent(new HashChangeEvent("hashchange"));
    }
    await this.#join(conversation);
    return id;
  }

  /** @param {TurnEvent} event */
  #receive(event) {
    const conversation = this.#conversations.get(event.thread);
    if (!conversation) return;
    conversation.receive(event);
    this.threads.setActivity(event.thread, conversation.activity);
    this.#showState();
    if (event.topic === "turn.ended") this.#refresh();
  }

  async #refresh() {
    try {
      await Promise.all([this.threads.refresh(), this.#composer.refreshAgents()]);
      this.#showTitle();
    } catch (error) {
      // A server that has gone shows in the sidebar, and there it clears by itself.
      if (error instanceof ApiError) toast(errorMessage(error), "bad");
    }
  }

  #showState() {
    const isRunning = (this.#current?.activity ?? "idle") !== "idle";
    this.#composer.setState(this.#socket.isConnected, isRunning);
  }

  #showTitle() {
    this.#heading.textContent = this.threads.titleOf(this.#current?.thread);
    const threadFolder = this.threads.folderOf(this.#current?.thread) ?? this.#folder;
    this.#folderWarning.hidden = threadFolder === this.#folder;
    this.#folderWarning.textContent = `This thread began in ${threadFolder}. Here it goes on in ${this.#folder}.`;
    if (this.root.isConnected) document.title = `${this.#heading.textContent} · AgentOS`;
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
