// Keeps a tap from landing on something that it was not meant for.
//
// Nothing that waits on `whenStill` moves under a finger. What has just arrived or moved is
// disarmed for as long as a finger already on its way would take.

const DISARMED_MS = 600;
const AFTER_TOUCH_MS = 150;
// In case the end of a touch is never reported.
const MAX_HOLD_MS = 10_000;
const DISARMED = '[aria-disabled="true"]';

const waiting = new Set();
const latest = new WeakMap();
let hold = null;
let beganDisarmed = false;

export function disarm(nodes) {
  if (!nodes.length) return;
  const timer = setTimeout(() => {
    for (const node of nodes) if (latest.get(node) === timer) node.removeAttribute("aria-disabled");
  }, DISARMED_MS);
  for (const node of nodes) {
    latest.set(node, timer);
    node.setAttribute("aria-disabled", "true");
  }
}

export function whenStill(update) {
  if (hold === null) update();
  else waiting.add(update);
}

function holdFor(milliseconds) {
  clearTimeout(hold);
  hold = setTimeout(() => {
    const updates = [...waiting];
    hold = null;
    waiting.clear();
    for (const update of updates) update();
  }, milliseconds);
}

function press(event) {
  beganDisarmed = Boolean(event.target.closest(DISARMED));
  holdFor(MAX_HOLD_MS);
}

function click(event) {
  const byPointer = event.detail > 0;
  // The keyboard's focus moves with a row, so a link is still the one that was meant.
  if (!byPointer && event.target.closest("a")) return;
  if (event.target.closest(DISARMED) || (byPointer && beganDisarmed)) {
    event.preventDefault();
    event.stopPropagation();
  }
}

document.addEventListener("pointerdown", press, true);
document.addEventListener("pointerup", () => holdFor(AFTER_TOUCH_MS), true);
document.addEventListener("pointercancel", () => holdFor(AFTER_TOUCH_MS), true);
document.addEventListener("click", click, true);
