/** @import { InboxItem, Task } from "./types.js" */

import { callTool, callToolPage, requestPage } from "./api.js";
import { element, icon } from "./dom.js";
import { toast } from "./notices.js";
import { page, threadLink } from "./page.js";
import { pagedList } from "./paged-list.js";
import { badge, button, field, form, options, time } from "./widgets.js";

export function tasksPage() {
  const filters = options(["open", "today", "overdue", "upcoming", "done", "all"]);
  const filter = element("select", { "aria-label": "Which tasks" }, ...filters);
  const tasks = pagedList({
    load: () => callToolPage("tasks_list", filter.value === "open" ? {} : { when: filter.value }),
    build: taskRow,
    whenEmpty: () => "No tasks.",
    follows: ["history", "plugins"],
    className: "ledger",
  });
  filter.addEventListener("change", tasks.restart);
  const inbox = pagedList({
    load: () => requestPage("inbox"),
    build: inboxRow,
    whenEmpty: () => "Reminders and agents’ results will be here.",
    follows: ["inbox"],
    className: "ledger",
  });
  return page(
    "Tasks",
    "To-dos, reminders and the inbox",
    taskForm(tasks.refresh),
    element("div", "section-heading", element("h2", "", "Tasks"), filter),
    tasks,
    element("div", "section-heading", element("h2", "", "Inbox")),
    inbox,
  );
}

/** @param {() => unknown} refresh */
function taskForm(refresh) {
  const title = element("input", { required: true, placeholder: "Call the dentist" });
  const due = element("input", { placeholder: "tomorrow 2pm" });
  const repeat = element("input", { placeholder: "every weekday at 9" });
  const add = async () => {
    const args = { title: title.value, due: due.value, repeat: repeat.value };
    toast((await callTool("tasks_create", args)).text, "good");
    node.reset();
    title.focus();
    await refresh();
  };
  const fields = [field("Task", title), field("Due", due), field("Repeat", repeat)];
  const node = form("card fields", add, ...fields, element("button", "primary", "Add"));
  return node;
}

/** @param {Task} task */
function taskRow({ id, title, status, agent, schedule }) {
  const complete = async () => {
    toast((await callTool("tasks_complete", { id })).text, "good");
  };
  const tick =
    status === "done"
      ? element("span", "tick done", icon("check"))
      : button({ class: "tick", "aria-label": `Complete ${title}` }, complete, icon("check"));
  return element(
    "article",
    "",
    tick,
    element("div", "grown", element("p", "", title), schedule && element("p", "caption", schedule)),
    agent && badge(agent, "accent"),
    status !== "open" && badge(status, status === "done" ? "good" : "bad"),
  );
}

/** @param {InboxItem} item */
function inboxRow({ time: timestamp, source, text, thread }) {
  const caption = element("p", "caption", source, thread && " · ", thread && threadLink(thread));
  return element(
    "article",
    "",
    element("div", "grown", element("p", "", text), caption),
    time(timestamp),
  );
}
