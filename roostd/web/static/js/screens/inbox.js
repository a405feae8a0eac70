// What needs the user, on every host, the most pressing first.

import { el, setText } from "../dom.js";
import { fleet, inbox, isLive, watch } from "../fleet.js";
import { header, status, title } from "../parts/frame.js";
import { liveList } from "../parts/rows.js";
import { itemLink } from "../routes.js";
import { count, hostOf, joined, lookOf } from "../words.js";

const MAX_PREVIEW_CHARS = 240;

// A reply loses its commonest Markdown marks. A command keeps every character.
function preview({ kind, text }) {
  const start = text.slice(0, MAX_PREVIEW_CHARS);
  return kind === "done" ? start.replace(/^#+ |\*\*|`+/gm, "") : start;
}

function entry(item) {
  const draw = () => [
    el(`span.top.${lookOf(item.kind).tone}`, {}, status(item.kind, item.at, item.stale)),
    el(
      "span.naming",
      {},
      el("strong", {}, item.title || item.ref),
      el("span.place", {}, joined(item.project, hostOf(item.ref))),
    ),
    el("span.preview", {}, preview(item)),
  ];
  return { key: item.id, href: itemLink(item.id), value: item, draw };
}

function working() {
  const number = [...fleet.agents.values()].filter((it) => it.state === "working").length;
  return number ? `${count(number, "agent")} working` : "";
}

function nothing() {
  if (!isLive()) return ["roost", "Nothing needed you", "That may have changed since."];
  return ["roost", "Nothing needs you", "Questions, failures and finished turns land here."];
}

export function inboxScreen(signal) {
  const summary = el("p.sub");
  const top = header(null, [title("Inbox"), summary]);
  const list = liveList(signal, { top, entries: () => inbox().map(entry), nothing });
  list.node.classList.add("inbox");
  watch(signal, () => {
    const open = fleet.items.size;
    setText(summary, joined(open && `${open} for you`, working()));
  });
  return list;
}
