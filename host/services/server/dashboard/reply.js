import { element } from "./dom.js";
import { markdown } from "./markdown.js";

/** Drawing a reply as it streams takes at most this share of the time, however long it is. */
const MAX_DRAW_SHARE = 0.25;

/** A model's text, as it grows. */
export class Reply {
  root = element("div", "markdown reply");
  text = "";
  #frame = 0;
  #nextDrawTime = 0;

  /** @param {string} piece */
  append(piece) {
    this.text += piece;
    this.#frame ||= requestAnimationFrame(() => this.#drawWhenDue());
  }

  #drawWhenDue() {
    const start = performance.now();
    if (start < this.#nextDrawTime) {
      this.#frame = requestAnimationFrame(() => this.#drawWhenDue());
      return;
    }
    this.draw();
    // Forces the layout, so that its time counts too.
    this.root.getBoundingClientRect();
    this.#nextDrawTime = start + (performance.now() - start) / MAX_DRAW_SHARE;
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const blocks = [...markdown(this.text).children];
    const shown = [...this.root.children];
    // Blocks that are complete stay, and with them a selection or the focus.
    blocks.forEach((block, index) => {
      if (!shown[index]) this.root.append(block);
      else if (!shown[index].isEqualNode(block)) shown[index].replaceWith(block);
    });
    for (const extra of shown.slice(blocks.length)) extra.remove();
  }
}
