// Draws a long text a part at a time, as the reader nears its end.

import { button, el } from "../dom.js";

// In nodes, or their worth of text.
const BATCH = 600;
const AHEAD = "1500px";

// `steps` is a generator that adds to `content`, and yields what each step cost.
export function lazily(content, steps) {
  let observer = null;
  const more = button(".plain.more", advance, "Show more");

  function drawBatch() {
    for (let spent = 0; spent < BATCH; ) {
      const step = steps.next();
      if (step.done) return false;
      spent += step.value;
    }
    return true;
  }

  function advance() {
    observer.disconnect();
    // Observing anew reports again if the end is still near.
    if (drawBatch()) observer.observe(more);
    else more.remove();
  }

  if (!drawBatch()) return content;
  const near = (entries) => entries.at(-1).isIntersecting && advance();
  observer = new IntersectionObserver(near, { rootMargin: AHEAD, scrollMargin: AHEAD });
  observer.observe(more);
  return el("div", {}, content, more);
}
