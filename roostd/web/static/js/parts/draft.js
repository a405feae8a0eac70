// A text box whose every change is stored.

import { el } from "../dom.js";
import { keep, recall } from "../storage.js";

// Browsers without `field-sizing` need this.
function fitHeight(box) {
  if (CSS.supports("field-sizing", "content") || !box.isConnected) return;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
}

export function draftBox(signal, key, attributes) {
  const box = el("textarea", { rows: 1, ...attributes });
  const restore = () => {
    const text = recall(key) ?? "";
    if (box.value !== text) box.value = text;
    fitHeight(box);
  };
  box.addEventListener("input", () => {
    keep(key, box.value);
    fitHeight(box);
  });
  // Another tab of this browser may edit or send it.
  window.addEventListener("storage", restore, { signal });
  restore();
  requestAnimationFrame(() => fitHeight(box));
  return { box, key, restore };
}

// Enter alone is a new line, as a phone's keyboard has no other way to make one.
export function submitOnControlEnter(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}
