/** @import { Note, RememberedNote } from "./personal-types.js" */

import { callToolPage } from "./api.js";
import { element } from "./dom.js";
import { confirmDeletion, formDialog } from "./form-dialog.js";
import { toast } from "./notices.js";
import { change } from "./own-changes.js";
import { page } from "./page.js";
import { pagedList } from "./paged-list.js";
import { rowActions } from "./row-actions.js";
import { field, form, options } from "./widgets.js";

const KINDS = ["fact", "preference", "contact", "procedure", "journal"];
/** A change to a procedure needs the person's approval, and here they make it themselves. */
const APPROVED = { yes: true };

export function knowledgePage() {
  /** What was last searched for. The field may hold half of the next query. */
  let query = "";
  const notes = pagedList({
    load: () =>
      query ? callToolPage("knowledge_search", { query }) : callToolPage("knowledge_list", {}),
    build: noteRow,
    whenEmpty: () => (query ? "No matches." : "No notes yet. What agents remember will be here."),
    follows: ["notes", "plugins"],
    className: "ledger notes",
  });
  const input = element("input", { type: "search", placeholder: "A name, a place, a habit" });
  const search = () => {
    query = input.value.trim();
    return notes.restart();
  };
  input.addEventListener("input", () => query && !input.value && search());
  const view = page(
    "Knowledge",
    "What agents know about you",
    rememberForm(),
    form(
      { class: "fields", role: "search" },
      search,
      field("Search the notes", input),
      element("button", "", "Search"),
    ),
    notes,
  );
  view.root.classList.add("personal");
  return view;
}

function rememberForm() {
  const text = element("input", {
    required: true,
    placeholder: "A sentence that makes sense alone",
  });
  const kind = element("select", "", ...options(KINDS));
  const remember = async () => {
    const args = { text: text.value, kind: kind.value };
    /** @type {RememberedNote} */
    const { path, added, similar } = await change("note", "knowledge_remember", args, APPROVED);
    const lines = [
      `${added ? "Remembered" : "Already"} in ${path}.`,
      ...similar.map((note) => `A similar note: ${note.text}`),
    ];
    toast(lines.join("\n"), similar.length ? "accent" : "good");
    text.value = "";
  };
  const fields = [field("Something to remember", text), field("Kind", kind)];
  return form("card fields", remember, ...fields, element("button", "primary", "Remember"));
}

/** @param {Note} note */
function noteRow(note) {
  const { path, heading, text, line } = note;
  const place = line ? `${path}, line ${line}` : path;
  const source = element("p", "caption", heading ? `${place} (${heading})` : place);
  return element(
    "article",
    "",
    element("div", "grown", element("p", "", text), source),
    rowActions(text, { edit: () => editNote(note), remove: () => deleteNote(note) }),
  );
}

/** @param {Note} note */
function editNote(note) {
  const input = element("textarea", { required: true, rows: "5" }, note.text);
  const submit = async () => {
    await change("note", "knowledge_update", { ...exactly(note), text: input.value }, APPROVED);
    toast(`Saved in ${note.path}.`, "good");
  };
  return formDialog({ title: "Edit the note", verb: "Save", submit }, field("Note", input));
}

/** @param {Note} note */
function deleteNote(note) {
  return confirmDeletion("note", note.text, async () => {
    await change("note", "knowledge_forget", exactly(note), APPROVED);
    toast(`Deleted from ${note.path}.`, "good");
  });
}

/**
 * Returns the arguments that name a note as it was shown, and that fail once it has changed.
 * @param {Note} note
 */
function exactly({ path, heading, text, line }) {
  return { entry: text, path, heading: heading ?? "", line };
}
