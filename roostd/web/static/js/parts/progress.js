// Says how an intent is going, and asks the user when its end is not known.

import { timeOfDay } from "../clock.js";
import { button, el, redraw } from "../dom.js";
import { note } from "./frame.js";

function unsure(intent, what) {
  const { at = Date.now(), taken } = intent.stored ?? {};
  const known = taken
    ? `roost took ${what} at ${timeOfDay(at)}, but has not said how it ended.`
    : `No word came back on ${what} from ${timeOfDay(at)}. It may have arrived.`;
  const advice = intent.isSafeToRepeat
    ? "Trying again does not send it twice."
    : "Look at your agents first: trying again may do it twice.";
  return note(
    "ask",
    `${intent.message || known} ${advice}`,
    button(".plain", () => intent.giveUp(), "Leave it"),
    button(".primary", () => intent.send(), "Try again"),
  );
}

// `what` is such as "your prompt".
export function progress(signal, intent, what, pending = "roost is still at it.") {
  const node = el("div.progress", { role: "status" });
  const draw = () => {
    if (intent.state === "pending") return note("busy", pending);
    if (intent.state === "refused") return note("bad", intent.message);
    return intent.state === "unsure" && unsure(intent, what);
  };
  intent.watch(signal, { changed: () => redraw(node, [intent.state, intent.message], draw) });
  return node;
}
