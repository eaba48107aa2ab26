// What has been written for each thread and not yet sent. Its text and its choices outlive a reload.

/**
 * @typedef {object} Draft
 * @property {string} text
 * @property {string[]} images Each image's bytes, in base64.
 * @property {string} agent The agent that is to take over, or "" to keep the thread's.
 * @property {boolean} plan
 * @property {string} error Why the last message was not taken.
 */

/** The key of the draft whose first message will start a thread. */
export const NEW_THREAD = "";

/** Emits `change` when any draft has changed. */
export const draftChanges = new EventTarget();

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {string} thread */
const storageKey = (thread) => `agentos-draft-${thread}`;

/** @param {string} thread @returns {Draft} */
export function draftOf(thread) {
  const stored = () => JSON.parse(sessionStorage.getItem(storageKey(thread)) ?? "{}");
  const empty = { text: "", images: [], agent: "", plan: false, error: "" };
  return drafts.get(thread) ?? { ...empty, ...stored() };
}

/** @param {string} thread @param {Partial<Draft>} change */
export function updateDraft(thread, change) {
  const draft = { ...draftOf(thread), ...change };
  drafts.set(thread, draft);
  const { text, agent, plan } = draft;
  try {
    sessionStorage.setItem(storageKey(thread), JSON.stringify({ text, agent, plan }));
  } catch {
    // It is too long for the storage, and an older text must not come back in its place.
    sessionStorage.removeItem(storageKey(thread));
  }
  draftChanges.dispatchEvent(new Event("change"));
}

/**
 * Puts messages that were not sent back, after whatever is there.
 * @param {string} thread
 * @param {import("./types.js").WithdrawnMessage[]} messages
 */
export function restoreToDraft(thread, messages) {
  const all = [draftOf(thread), ...messages];
  updateDraft(thread, {
    text: all.flatMap((it) => it.text || []).join("\n"),
    images: all.flatMap((it) => it.images),
    agent: all.findLast((it) => it.agent)?.agent ?? "",
    plan: all.some((it) => it.plan),
  });
}
