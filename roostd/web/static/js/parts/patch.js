// Draws a unified diff. Each line keeps its + or -, so that colour is not the only sign.

import { el } from "../dom.js";
import { lazily } from "./lazy.js";

const KINDS = { "+": ".added", "-": ".removed", "@": ".hunk" };
const CHARS_PER_NODE = 200;

function line(text) {
  return el(`div${KINDS[text[0]] ?? ""}`, {}, text || " ");
}

const linesOf = (text) => text.replace(/\n$/, "").split("\n");

// All at once, for an edit that is to be approved. The daemon bounds its size.
export function wholePatch(text) {
  return el("div.patch", {}, linesOf(text).map(line));
}

// Less git's header, if it has hunks: the file's own heading says the same.
export function filePatch(text) {
  const content = el("div.patch");
  const lines = linesOf(text);
  const firstHunk = lines.findIndex((it) => it.startsWith("@@"));
  function* grow() {
    for (const it of lines.slice(Math.max(firstHunk, 0))) {
      content.append(line(it));
      yield 1 + it.length / CHARS_PER_NODE;
    }
  }
  return lazily(content, grow());
}
