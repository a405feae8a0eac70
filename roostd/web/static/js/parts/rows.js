// A live list of links. Rows are kept by key, and only those that changed are drawn again.

import { arrange, el, redraw, setAttribute } from "../dom.js";
import { fleet, watch } from "../fleet.js";
import { disarm, whenStill } from "../steady.js";
import { empty, loading } from "./frame.js";

// `entries()` gives {key, href?, value, draw}; one with no href is a heading. `nothing()` gives the
// arguments of `empty`.
export function liveList(signal, { top, entries, nothing }) {
  const list = el("ul.rows");
  const blank = el("div.blank");
  const node = el("section.screen", { hidden: true }, top, el("div.scroll", {}, list, blank));
  let rows = new Map();
  let current = "";

  function drawBlank() {
    const isWaiting = !fleet.known && fleet.link !== "lost" && fleet.up;
    const unknown = ["warning", "Nothing to show yet", "This fills in once roost answers."];
    const words = rows.size ? null : fleet.known ? nothing() : unknown;
    redraw(blank, [isWaiting, words], () => (isWaiting ? loading() : words && empty(...words)));
  }

  // `byUser`: the change is the user's own doing, so it surprises no finger.
  function draw(byUser) {
    if (node.hidden) return;
    const before = rows;
    const moved = [];
    // Links are all of one height, and so are headings: these two counts are a row's position.
    let links = 0;
    rows = new Map();
    for (const { key, href, value, draw: content } of entries()) {
      const row = before.get(key) ?? { node: el("li", {}, href ? el("a.row", { href }) : el("h2")) };
      const inner = row.node.firstChild;
      const position = `${links} ${rows.size}`;
      redraw(inner, value, content);
      if (href) setAttribute(inner, "aria-current", href === current && "true");
      if (href && row.position !== position) moved.push(inner);
      if (href) links++;
      rows.set(key, Object.assign(row, { position, href }));
    }
    arrange(list, Array.from(rows.values(), (row) => row.node));
    if (!byUser && before.size) disarm(moved);
    drawBlank();
  }

  const update = () => draw(false);
  watch(signal, () => whenStill(update));
  return {
    node,
    refresh: () => draw(true),
    show(isShown, link) {
      node.hidden = !isShown;
      current = link;
      draw(true);
    },
    linkTo: (href) => [...rows.values()].find((row) => row.href === href)?.node.firstChild,
  };
}
