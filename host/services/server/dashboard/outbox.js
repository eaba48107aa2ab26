// Messages on their way. The server keeps each thread's queue, and one that does not get through
// goes back to the draft of its own thread.

/** @import { Draft } from "./drafts.js" */
/** @import { Socket } from "./socket.js" */
/** @import { ThreadState, UnsentMessage, WithdrawnMessage } from "./types.js" */

import { ApiError, request } from "./api.js";
import { element } from "./dom.js";
import { restoreToDraft, updateDraft } from "./drafts.js";
import { errorMessage } from "./format.js";
import { button } from "./widgets.js";

/** @param {Socket} socket @param {string} thread @param {Draft} draft */
export async function sendDraft(socket, thread, draft) {
  const { text, images, agent, plan } = draft;
  const id = crypto.randomUUID().replaceAll("-", "").slice(-16);
  try {
    await socket.request("send", {
      thread,
      id,
      text,
      images,
      agent: agent || undefined,
      confirm_plan: plan,
    });
  } catch (error) {
    // Whoever withdrew it has its text.
    if (error instanceof ApiError && error.code === "withdrawn") return;
    // The server keeps a copy, in case this tab has gone. If it is stopping, that copy stays.
    const isKept = await socket.request("withdraw", { thread, id }).then(
      () => false,
      () => !socket.isConnected && isKeptAfterReconnect(socket, thread, id),
    );
    if (!isKept) returnDraft(thread, draft, error);
  }
}

/** @param {string} thread @param {Draft} draft @param {unknown} error */
export function returnDraft(thread, draft, error) {
  updateDraft(thread, { error: errorMessage(error) });
  restoreToDraft(thread, [draft]);
}

/**
 * Stops the running turn, and takes back every message behind it.
 * @param {Socket} socket
 * @param {string} thread
 */
export function stopThread(socket, thread) {
  return takeBack(socket, "cancel", { thread, all: true });
}

/**
 * Puts the messages that a request withdraws back in their thread's draft.
 * @param {Socket} socket
 * @param {"cancel" | "withdraw"} name
 * @param {{thread: string, all?: boolean, id?: string}} fields
 */
async function takeBack(socket, name, fields) {
  /** @type {{withdrawn: WithdrawnMessage[]}} */
  const { withdrawn } = await socket.request(name, fields);
  restoreToDraft(fields.thread, withdrawn);
}

/** @param {Socket} socket @param {string} thread @param {UnsentMessage} message */
export function unsentRow(socket, thread, { id, text, error }) {
  const withdraw = () => takeBack(socket, "withdraw", { thread, id });
  return element(
    "div",
    "unsent",
    element("p", "note clipped", `${error ? "Not sent" : "Queued"}: ${text}`),
    button("small", withdraw, "Withdraw"),
    error && element("p", "callout bad", error.message),
  );
}

/** @param {Socket} socket @param {string} thread @param {string} id */
async function isKeptAfterReconnect(socket, thread, id) {
  await new Promise((resolve) => socket.addEventListener("connect", resolve, { once: true }));
  /** @type {ThreadState | undefined} */
  const state = await request(`threads/${thread}/state`).catch(() => {});
  return state?.unsent.some((message) => message.id === id);
}
