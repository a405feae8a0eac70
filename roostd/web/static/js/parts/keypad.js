// A few keys for an agent's screen. They go one at a time, in order, and are never repeated.

import { newToken, post } from "../api.js";
import { button, el } from "../dom.js";
import { dialogItemOf, watch } from "../fleet.js";
import { icon } from "../icons.js";
import { toast } from "../notify.js";
import { disarm } from "../steady.js";

const MAX_QUEUED_KEYS = 8;
// A key that has waited longer was meant for a screen that may be gone.
const MAX_WAIT_MS = 2000;

const KEYS = [
  ["esc", "Esc"],
  ["tab", "Tab"],
  ["shift-tab", "Shift Tab"],
  ["up", "Up", "up"],
  ["backspace", "Backspace", "erase"],
  ["ctrl-c", "Ctrl C"],
  ["space", "Space"],
  ["left", "Left", "left"],
  ["down", "Down", "down"],
  ["right", "Right", "right"],
  ["enter", "Enter"],
];

export function keypad(signal, ref) {
  const queue = [];
  let dialogId = null;

  async function drain() {
    try {
      while (queue.length) {
        const { at, ...press } = queue[0];
        if (Date.now() - at > MAX_WAIT_MS) {
          toast("The connection is slow, so your last keys were not sent.");
          break;
        }
        await post("/api/key", press);
        queue.shift();
      }
    } catch (error) {
      toast(error.definite ? error.message : "That key may not have arrived. Look at the screen.");
    }
    queue.length = 0;
  }

  function press(key) {
    if (queue.length >= MAX_QUEUED_KEYS) return toast("Too many keys are waiting to be sent.");
    const entry = { token: newToken(), ref, key, dialog_id: dialogId, at: Date.now() };
    if (queue.push(entry) === 1) drain();
  }

  const keys = KEYS.map(([key, label, picture]) => {
    const node = button(`.key.key-${key}`, () => press(key), picture ? icon(picture) : label);
    node.setAttribute("aria-label", label);
    return node;
  });
  watch(signal, () => {
    const open = dialogItemOf(ref)?.dialog_id ?? null;
    if (open !== dialogId) disarm(keys);
    dialogId = open;
  });
  return el("fieldset.keypad", { "aria-label": "Keys", disabled: true }, keys);
}
