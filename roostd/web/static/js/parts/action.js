// A button for an intent that needs no more than a tap.

import { button, setAttribute } from "../dom.js";
import { intentOf } from "../intents.js";
import { progress } from "./progress.js";

export function action(signal, { name, body, what, look, label, done }) {
  const intent = intentOf(`${name}:${Object.values(body).join(":")}`);
  const node = button(look, () => intent.start(`/api/${name}`, body), ...[label].flat());
  const changed = () => {
    node.disabled = intent.isOpen;
    setAttribute(node, "aria-busy", intent.isRunning);
  };
  intent.watch(signal, { changed, done });
  return { node, intent, progress: progress(signal, intent, what) };
}
