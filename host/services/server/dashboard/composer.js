// The message box. It shows one thread's draft at a time.

/** @import { Draft } from "./drafts.js" */

import { AgentSelector } from "./agent-selector.js";
import { element, icon } from "./dom.js";
import { draftChanges, draftOf, NEW_THREAD, updateDraft } from "./drafts.js";
import { errorMessage } from "./format.js";
import { fitInOneMessage, picture, readPicture } from "./pictures.js";
import { button, callout, form, iconButton } from "./widgets.js";

/**
 * @typedef {object} ComposerActions
 * @property {(thread: string, draft: Draft) => unknown} send
 * @property {() => unknown} stop
 */

export class Composer {
  #thread = NEW_THREAD;
  #text = element("textarea", { rows: "1", "aria-label": "Message" });
  #pictures = element("div", "pictures");
  #plan = element("input", { type: "checkbox", role: "switch" });
  #send = element("button", { class: "primary square", "aria-label": "Send" }, icon("send"));
  #error = element("div", { role: "alert" });
  #stop;
  /** @type {string[]} */
  #images = [];
  agent = new AgentSelector((agent) => updateDraft(this.#thread, { agent }));

  /** @param {ComposerActions} actions @param {HTMLElement} reviewSwitch */
  constructor({ send, stop }, reviewSwitch) {
    this.#stop = button("", stop, icon("stop"), "Stop");
    const chooser = element("input", {
      type: "file",
      accept: "image/*",
      multiple: true,
      hidden: true,
    });
    const attach = iconButton("picture", "Attach a picture", () => chooser.click());
    const controls = element(
      "div",
      "composer-controls",
      this.agent.root,
      element("label", "switch", this.#plan, "Plan first"),
      reviewSwitch,
      element("div", "actions", chooser, attach, this.#stop, this.#send),
    );
    const box = form("composer", () => this.#submit(send), this.#pictures, this.#text, controls);
    this.root = element("div", "", this.#error, box);

    this.#text.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#send.click();
    });
    this.#text.addEventListener("input", () =>
      updateDraft(this.#thread, { text: this.#text.value }),
    );
    this.#plan.addEventListener("change", () =>
      updateDraft(this.#thread, { plan: this.#plan.checked }),
    );
    draftChanges.addEventListener("change", () => this.show(this.#thread));
    chooser.addEventListener("change", () => {
      this.#attach([...(chooser.files ?? [])]);
      chooser.value = "";
    });
    box.addEventListener("paste", (event) => {
      // A spreadsheet's cells come as text and as a picture.
      if (!event.clipboardData?.types.includes("text/plain"))
        this.#takeFiles(event, event.clipboardData);
    });
    box.addEventListener(
      "dragover",
      (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
    );
    box.addEventListener("drop", (event) => this.#takeFiles(event, event.dataTransfer));
  }

  /** @param {string} thread */
  show(thread) {
    this.#thread = thread;
    const { text, images, agent, plan, error } = draftOf(thread);
    if (this.#text.value !== text) this.#text.value = text;
    this.#plan.checked = plan;
    this.agent.choose(agent);
    if (this.#error.textContent !== error) this.#error.replaceChildren(error && callout(error));
    if (this.#images === images) return;
    this.#images = images;
    this.#pictures.replaceChildren(...images.map((image, index) => this.#thumbnail(image, index)));
  }

  focus() {
    this.#text.focus();
  }

  /** @param {boolean} isConnected @param {boolean} canStop */
  setState(isConnected, canStop) {
    if (!canStop && document.activeElement === this.#stop) this.focus();
    this.#stop.hidden = !canStop;
    this.#send.disabled = !isConnected;
    this.#text.placeholder = isConnected ? "Write a message" : "Waiting for the server…";
  }

  /** @param {string} image @param {number} index */
  #thumbnail(image, index) {
    const remove = () => {
      updateDraft(this.#thread, { images: draftOf(this.#thread).images.toSpliced(index, 1) });
      this.focus();
    };
    const label = `picture ${index + 1}`;
    return element(
      "div",
      "",
      picture(image, `Attached ${label}`),
      iconButton("cross", `Remove ${label}`, remove),
    );
  }

  /** @param {Event} event @param {DataTransfer | null} transfer */
  #takeFiles(event, transfer) {
    if (!transfer?.files.length) return;
    event.preventDefault();
    this.#attach([...transfer.files]);
  }

  /** @param {File[]} files */
  async #attach(files) {
    const thread = this.#thread;
    const errors = [];
    for (const file of files) {
      try {
        const image = await readPicture(file);
        const images = [...draftOf(thread).images, image];
        if (fitInOneMessage(images)) updateDraft(thread, { images });
        else
          errors.push(
            `${file.name} does not fit with the other pictures. Send it with the next message.`,
          );
      } catch (error) {
        errors.push(errorMessage(error));
      }
    }
    updateDraft(thread, { error: errors.join("\n") });
    this.focus();
  }

  /** @param {ComposerActions["send"]} send */
  #submit(send) {
    const draft = draftOf(this.#thread);
    if (draft.text.trim()) {
      // The thread keeps the agent from here on, and naming it again would reverse a handoff.
      updateDraft(this.#thread, { text: "", images: [], agent: "", error: "" });
      // Not awaited, since a message may wait behind a turn and the next may be sent meanwhile.
      send(this.#thread, draft);
    } else if (draft.images.length) {
      updateDraft(this.#thread, { error: "Write what the agent should do with the picture." });
    }
    this.focus();
  }
}
