/**
 * Lets only the first click of a double click act. By the second, a list may have moved another
 * row under the pointer, or a dialog its confirmation.
 */
export function ignoreDoubleClicks() {
  /** @param {MouseEvent} event */
  const ignore = (event) => {
    const isOnControl = event.target instanceof Element && event.target.closest("a, button");
    if (event.detail < 2 || !isOnControl) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}
