/** Scroll positions are rounded, and a few pixels from the end is the end. */
const END_TOLERANCE_PIXELS = 24;
const QUESTION_MARGIN_PIXELS = 12;

/**
 * Keeps the end in view as the content grows, unless the reader has turned to something else. A
 * question that does not fit is shown from its start. Returns a function that goes back to the end.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 */
export function autoScroll(scroller, content) {
  let isFollowing = true;
  let lastTop = 0;
  /** @type {Element | null} */
  let shownQuestion = null;
  const follow = () => {
    const question = content.querySelector(".asks, .question");
    if (shownQuestion && question !== shownQuestion) isFollowing = true;
    if (!isFollowing) return;
    scroller.scrollTop = scroller.scrollHeight;
    if (question && question !== shownQuestion) {
      const above = scroller.getBoundingClientRect().top - question.getBoundingClientRect().top;
      isFollowing = above <= 0;
      if (above > 0) scroller.scrollTop -= above + QUESTION_MARGIN_PIXELS;
    }
    shownQuestion = isFollowing ? null : question;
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
    shownQuestion = null;
    follow();
  };
}
