// Draws the tree that the server parsed from Markdown. It checks tags and links again.

import { el } from "../dom.js";
import { lazily } from "./lazy.js";

const TAGS = new Set(
  "p ul ol li blockquote pre code em strong s a br hr table thead tbody tr th td".split(" "),
);
// A reply's headings rank below the page's own.
const HEADINGS = { h1: "h3", h2: "h4", h3: "h5", h4: "h6", h5: "h6", h6: "h6" };
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const CHUNK_CHARS = 4000;
const CHARS_PER_NODE = 50;

function element({ tag, href, start }) {
  if (tag === "a") {
    const link = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
    return SAFE_LINK.test(href ?? "") ? el("a", link) : el("span");
  }
  if (tag === "ol") return el("ol", { start });
  // These scroll sideways, which a keyboard can do only with the focus on them.
  if (tag === "pre" || tag === "table") return el(tag, { tabindex: 0 });
  return el(TAGS.has(tag) ? tag : Object.hasOwn(HEADINGS, tag) ? HEADINGS[tag] : "span");
}

function* grow(parent, nodes) {
  for (const node of nodes) {
    if (typeof node === "string") {
      const text = parent.appendChild(document.createTextNode(""));
      for (let at = 0; at < node.length; at += CHUNK_CHARS) {
        const chunk = node.slice(at, at + CHUNK_CHARS);
        text.appendData(chunk);
        yield chunk.length / CHARS_PER_NODE;
      }
    } else {
      const child = parent.appendChild(element(node));
      yield 1;
      yield* grow(child, node.children ?? []);
    }
  }
}

export function markdown(tree) {
  const content = el("div.markdown");
  return lazily(content, grow(content, tree));
}
