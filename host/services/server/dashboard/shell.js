// The frame around the views, and which of them the address stands for.

/** @import { Socket } from "./socket.js" */
/** @import { ServerStatus } from "./types.js" */

import { activityPage } from "./activity-page.js";
import { changesPage } from "./changes-page.js";
import { Chat } from "./chat.js";
import { element, icon } from "./dom.js";
import { refreshFollowers } from "./followers.js";
import { startNotices } from "./inbox-notices.js";
import { knowledgePage } from "./knowledge-page.js";
import { memoryPage } from "./memory-page.js";
import { plansPage } from "./plans-page.js";
import { pluginsPage } from "./plugins-page.js";
import { listenForShortcuts, showShortcuts } from "./shortcuts.js";
import { tasksPage } from "./tasks-page.js";
import { toggleTheme } from "./theme.js";
import { button, iconButton } from "./widgets.js";

const PAGES = new Map([
  ["changes", changesPage],
  ["plans", plansPage],
  ["tasks", tasksPage],
  ["knowledge", knowledgePage],
  ["memory", memoryPage],
  ["plugins", pluginsPage],
  ["activity", activityPage],
]);

/** @param {ServerStatus} status @param {Socket} socket */
export function startShell(status, socket) {
  const chat = new Chat(socket, status);
  const main = element("main", { tabindex: "-1" });
  const links = ["chat", ...PAGES.keys()].map(viewLink);
  const menu = iconButton("menu", "Menu", () => {
    menu.ariaExpanded = String(menu.ariaExpanded !== "true");
  });
  const logo = element("img", { src: "logo.svg", alt: "", width: "24", height: "24" });
  const sidebar = element(
    "header",
    "sidebar",
    element("div", "brand", logo, element("span", { title: status.version }, "AgentOS"), menu),
    element("nav", { class: "views", "aria-label": "Views" }, ...links),
    chat.threads.root,
    sidebarFooter(status, socket),
  );
  const skip = button("skip", () => main.focus(), "Skip to the content");
  document.body.prepend(element("div", "shell", skip, sidebar, main));

  /**
   * A view is as it was left, if it is opened again at the address where it was left.
   * @type {Map<string, {page?: import("./page.js").Page, address: string}>}
   */
  const visited = new Map();
  const route = () => {
    const [, name = "", thread = ""] = location.hash.split("/");
    const last = visited.get(name);
    const page = last?.address === location.hash ? last.page : PAGES.get(name)?.(socket);
    visited.set(name, { page, address: location.hash });
    main.replaceChildren(page?.root ?? chat.root);
    menu.ariaExpanded = "false";
    for (const link of links) {
      link.ariaCurrent = link.dataset.view === (page ? name : "chat") ? "page" : null;
    }
    if (page) {
      chat.threads.select(undefined);
      return page.show();
    }
    links[0]?.setAttribute("href", thread ? `#/chat/${thread}` : "#/chat");
    chat.open(thread);
    refreshFollowers();
  };
  addEventListener("hashchange", ({ oldURL }) => {
    // A view may have changed its address since it was opened, as a filter does.
    const left = oldURL && new URL(oldURL).hash;
    const view = visited.get(left.split("/")[1] ?? "");
    if (view) view.address = left;
    route();
  });
  sidebar.addEventListener("click", ({ target }) => {
    // A link to the view that is open changes no address, but must still close the menu.
    if (target instanceof Element && target.closest("a")) menu.ariaExpanded = "false";
  });
  startNotices(socket);
  socket.on("changed", ({ resources }) => refreshFollowers(resources));
  socket.on("connect", () => refreshFollowers());
  listenForShortcuts(links);
  route();
}

/** @param {string} name */
function viewLink(name) {
  const label = name.charAt(0).toUpperCase() + name.slice(1);
  return element("a", { href: `#/${name}`, "data-view": name }, icon(name), label);
}

/** @param {ServerStatus} status @param {Socket} socket */
function sidebarFooter({ workspace }, socket) {
  const state = element("span", { class: "connection", role: "status" }, "Connecting…");
  const show = () => {
    const text = socket.isConnected ? "Connected" : "Reconnecting…";
    if (state.textContent !== text) state.textContent = text;
    state.classList.toggle("good", socket.isConnected);
  };
  socket.on("connect", show);
  socket.on("disconnect", show);
  return element(
    "div",
    "sidebar-footer",
    element("div", "", element("strong", { title: "Workspace" }, workspace), state),
    iconButton("keys", "Keyboard shortcuts", showShortcuts),
    iconButton("theme", "Switch between light and dark", toggleTheme),
  );
}
