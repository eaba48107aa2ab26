// What an agent may do unasked in a thread: the review switch, and what "Always" has allowed.

/** @import { Allowance, ThreadState } from "./types.js" */

import { request } from "./api.js";
import { element } from "./dom.js";
import { NEW_THREAD } from "./drafts.js";
import { errorMessage } from "./format.js";
import { toast } from "./notices.js";
import { pagedList } from "./paged-list.js";
import { visibleLine } from "./visible.js";
import { button, openDialog } from "./widgets.js";

/** A reload must not switch off a safeguard. */
const DEFAULT_REVIEW_KEY = "agentos-review";

export function reviewsNewThreads() {
  return localStorage.getItem(DEFAULT_REVIEW_KEY) === "true";
}

export class ThreadPermissions {
  #thread = NEW_THREAD;
  #review = element("input", { type: "checkbox", role: "switch" });
  reviewSwitch = element("label", "switch", this.#review, "Review changes");
  allowedButton = button("quiet small", () => showAllowances(this.#thread));
  /** Settles once the server has the switch as it is shown. A message must wait for that. */
  saved = Promise.resolve();
  #unsavedCount = 0;

  /** @param {() => unknown} refresh Reads the thread's state again. */
  constructor(refresh) {
    this.#review.addEventListener("change", () => this.#save(refresh));
    addEventListener("storage", () => this.#thread === NEW_THREAD && this.show(NEW_THREAD));
  }

  /** @param {string} thread @param {ThreadState} [state] */
  show(thread, state) {
    this.#thread = thread;
    this.#review.disabled = thread !== NEW_THREAD && !state;
    if (!this.#unsavedCount) {
      this.#review.checked = thread === NEW_THREAD ? reviewsNewThreads() : Boolean(state?.review);
    }
    this.allowedButton.hidden = !state;
    this.allowedButton.textContent = `Always allowed: ${state?.allowed.length ?? 0}`;
  }

  /** @param {() => unknown} refresh */
  #save(refresh) {
    const review = this.#review.checked;
    if (this.#thread === NEW_THREAD) return localStorage.setItem(DEFAULT_REVIEW_KEY, `${review}`);
    const route = `threads/${this.#thread}/state`;
    this.#unsavedCount++;
    this.saved = this.saved.then(async () => {
      await request(route, { review }).catch((error) => toast(errorMessage(error), "bad"));
      this.#unsavedCount--;
      refresh();
    });
  }
}

/** @param {string} thread */
function showAllowances(thread) {
  const route = `threads/${thread}/state`;
  const list = pagedList({
    load: async () => ({ items: /** @type {ThreadState} */ (await request(route)).allowed }),
    build: (allowance) => allowanceRow(allowance, () => request(route, { revoke: allowance })),
    whenEmpty: () => "Nothing has been allowed for this thread alone.",
    follows: ["threads"],
    className: "ledger",
  });
  const plugins = element("a", { href: "#/plugins" }, "Plugins");
  plugins.addEventListener("click", () => dialog.close());
  const explanation = element(
    "p",
    "muted",
    "These last until the server stops. What was allowed “from now on” is a grant, which you can revoke in ",
    plugins,
    ".",
  );
  const close = button({ autofocus: true }, () => dialog.close(), "Close");
  const body = element("div", "dialog-body", list.root, explanation);
  const dialog = openDialog(
    "Always allowed in this thread",
    body,
    element("div", "actions", close),
  );
  return list.refresh();
}

/** @param {Allowance} allowance @param {() => unknown} revoke */
function allowanceRow(allowance, revoke) {
  const code = (/** @type {string} */ text) => element("code", "tool", visibleLine(text));
  const meaning =
    allowance.type === "tool"
      ? [code(allowance.tool), " goes ahead unasked"]
      : allowance.type === "read"
        ? [code(allowance.plugin), " reads ", code(allowance.path)]
        : [code(allowance.plugin), " runs ", code(`${allowance.prefix} …`), " outside the sandbox"];
  return element(
    "article",
    "",
    element("p", "grown", ...meaning),
    button("small", revoke, "Revoke"),
  );
}
