/** Scroll positions are rounded, and a few pixels from the end is the end. */
const END_TOLERANCE_PIXELS = 24;

/**
 * Keeps the end in view as the content grows, unless the reader has turned to something else.
 * Returns a function that goes back to the end.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 */
export function autoScroll(scroller, content) {
  let isFollowing = true;
  let lastTop = 0;
  const follow = () => {
    if (!isFollowing) return;
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  };
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < END_TOLERANCE_PIXELS) isFollowing = true;
    else if (scrollTop < lastTop) isFollowing = false;
    lastTop = scrollTop;
  });
  scroller.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("summary, .more")) isFollowing = false;
  });
  const observer = new ResizeObserver(follow);
  observer.observe(content);
  observer.observe(scroller);
  return () => {
    isFollowing = true;
    follow();
  };
}
