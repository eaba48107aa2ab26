/** @import { Task } from "./personal-types.js" */

import { callToolPage } from "./api.js";
import { element, icon } from "./dom.js";
import { inboxList } from "./inbox.js";
import { page } from "./page.js";
import { pagedList } from "./paged-list.js";
import { rowActions } from "./row-actions.js";
import {
  addTask,
  completeTask,
  deleteTask,
  editTask,
  reopenTask,
  taskFields,
} from "./task-actions.js";
import { badge, button, form, options, time } from "./widgets.js";

export function tasksPage() {
  const filters = options(["open", "today", "overdue", "upcoming", "done", "all"]);
  const filter = element("select", { "aria-label": "Which tasks" }, ...filters);
  const tasks = pagedList({
    load: () => callToolPage("tasks_list", filter.value === "open" ? {} : { when: filter.value }),
    build: taskRow,
    whenEmpty: () => "No tasks.",
    // A task that falls due changes, and only its reminder tells of that.
    follows: ["history", "inbox", "plugins"],
    className: "ledger tasks",
  });
  filter.addEventListener("change", tasks.restart);
  const view = page(
    "Tasks",
    "To-dos, reminders and the inbox",
    taskForm(),
    element("div", "section-heading", element("h2", "", "Tasks"), filter),
    tasks,
    element("div", "section-heading", element("h2", "", "Inbox")),
    inboxList(),
  );
  view.root.classList.add("personal");
  return view;
}

function taskForm() {
  const { inputs, nodes } = taskFields();
  const { title, due, repeat } = inputs;
  const add = async () => {
    await addTask({ title: title.value, due: due.value, repeat: repeat.value });
    node.reset();
    title.focus();
  };
  const node = form("card fields", add, ...nodes, element("button", "primary", "Add"));
  return node;
}

/** @param {Task} task */
function taskRow(task) {
  const { title, status, agent } = task;
  const isDone = status === "done";
  const label = `${isDone ? "Reopen" : "Complete"} ${title}`;
  const toggle = button(
    { class: "quiet square", "aria-label": label, title: isDone ? "Reopen" : "Complete" },
    () => (isDone ? reopenTask(task) : completeTask(task)),
    element("span", isDone ? "tick done" : "tick", icon("check")),
  );
  const details = element(
    "div",
    "details",
    ...schedule(task),
    agent && badge(agent, "accent"),
    status !== "open" && badge(status, isDone ? "good" : "bad"),
  );
  return element(
    "article",
    "",
    toggle,
    element("div", "grown", element("p", "", title), details),
    rowActions(title, { edit: () => editTask(task), remove: () => deleteTask(task) }),
  );
}

/** @param {Task} task */
function schedule({ due, occurrence, repeat, zone }) {
  if (!due) return [];
  const current = occurrence ?? due;
  return [
    element("p", "caption", "Due ", time(current)),
    current !== due && element("p", "caption", "Next ", time(due)),
    repeat && element("p", "caption", `Repeats ${repeat} (${zone})`),
  ];
}
