// What a person can do to a task. Each call names the task as it was shown, so that a tab which is
// out of date changes nothing.

/** @import { ServerStatus } from "./types.js" */
/** @import { Task } from "./personal-types.js" */

import { ApiError, request } from "./api.js";
import { element } from "./dom.js";
import { confirmDeletion, formDialog } from "./form-dialog.js";
import { formatTime, timeZoneName } from "./format.js";
import { toast } from "./notices.js";
import { change } from "./own-changes.js";
import { visible } from "./visible.js";
import { field } from "./widgets.js";

/** @param {{title?: string, due?: string, repeat?: string}} [values] */
export function taskFields({ title = "", due = "", repeat = "" } = {}) {
  const inputs = {
    title: element("input", {
      required: true,
      pattern: ".*\\S.*",
      placeholder: "Call the dentist",
      value: title,
    }),
    due: element("input", { placeholder: "tomorrow 2pm", value: due }),
    repeat: element("input", { placeholder: "every weekday at 9", value: repeat }),
  };
  const nodes = [
    field("Task", inputs.title),
    field(`Due (${timeZoneName()})`, inputs.due),
    field("Repeat", inputs.repeat),
  ];
  return { inputs, nodes };
}

/** @param {{title: string, due: string, repeat: string}} fields */
export async function addTask(fields) {
  report("Added", await change("task", "tasks_create", fields));
}

/** @param {Task} task */
export async function completeTask({ id, occurrence }) {
  /** @type {Task} */
  const task = await change("task", "tasks_complete", { id, occurrence: occurrence ?? "none" });
  report("Completed", task, "next due");
}

/** @param {Task} task */
export function reopenTask(task) {
  return update("Reopened", task, { reopen: true });
}

/** @param {Task} task */
export function editTask(task) {
  // The time is as the task's own zone has it, and in a form that the tool reads back.
  const due = task.due ? `${task.due.slice(0, 16).replace("T", " ")} ${task.zone}` : "";
  const { inputs, nodes } = taskFields({ title: task.title, due, repeat: task.repeat ?? "" });
  const submit = async () => {
    if (!inputs.title.value.trim()) throw new Error("The task is empty. Say what is to be done.");
    const edited = Object.entries(inputs).filter(([, it]) => it.value !== it.defaultValue);
    const fields = edited.map(([name, input]) => [name, input.value.trim() || "none"]);
    if (fields.length && !(await update("Saved", task, Object.fromEntries(fields)))) {
      throw new Error("Nothing was saved, since the change was not approved.");
    }
  };
  return formDialog({ title: "Edit the task", verb: "Save", submit }, ...nodes);
}

/** @param {Task} task */
export function deleteTask({ id, title, revision }) {
  return confirmDeletion("task", title, async () => {
    await change("task", "tasks_delete", { id, revision });
    toast(`Deleted “${title}”.`, "good");
  });
}

/**
 * Returns false if the change needed an approval, and did not get it.
 * @param {string} verb
 * @param {Task} task
 * @param {{title?: string, reopen?: boolean}} fields
 */
async function update(verb, { id, title, agent, revision }, fields) {
  const args = { id, revision, ...fields };
  try {
    report(verb, await change("task", "tasks_update", args));
    return true;
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "agent-required")) throw error;
  }
  /** @type {ServerStatus} */
  const { folder } = await request("status");
  const submit = async () =>
    report(verb, await change("task", "tasks_update", { ...args, agent }, { yes: true }));
  return formDialog(
    { title: `Let ${agent} do this task?`, verb: "Approve", submit },
    element("p", "", visible(`When it is due, ${agent} works on this unattended, in ${folder}:`)),
    element("p", "block", visible(fields.title ?? title)),
  );
}

/**
 * Says what was done, with how the date was understood.
 * @param {string} verb
 * @param {Task} task
 */
function report(verb, { title, status, due, warnings = [] }, dueLabel = "due") {
  const when = due && status !== "done" ? `, ${dueLabel} ${formatTime(due)}` : "";
  const lines = [`${verb} “${title}”${when}.`, ...warnings];
  toast(lines.join("\n"), warnings.length ? "accent" : "good");
}
