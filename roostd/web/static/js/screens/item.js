// One item of the inbox, and what can be done about it. Only the user's own act moves on from it.

import { el, redraw, setText } from "../dom.js";
import { fleet, inbox, mayAct, watch } from "../fleet.js";
import { icon } from "../icons.js";
import { toast } from "../notify.js";
import { action } from "../parts/action.js";
import { composer } from "../parts/composer.js";
import { commandCard, dialogMatter, dialogOptions } from "../parts/dialog.js";
import { empty, header, note, status, title } from "../parts/frame.js";
import { loader } from "../parts/loader.js";
import { markdown } from "../parts/markdown.js";
import { terminal } from "../parts/terminal.js";
import { agentLink, itemLink, replaceRoute } from "../routes.js";
import { disarm, whenStill } from "../steady.js";
import { hostOf, joined } from "../words.js";

const ONLY_THE_SCREEN = "This is its screen. Read anything that has scrolled off it at your desk.";

// Such as a list of hooks to trust, which nobody should agree to unread.
function isAboutTheScreen({ kind, command, edit, unreadable } = {}) {
  return kind === "start-up" && !command && !edit && !unreadable;
}

function matterOf({ item, dialog, reply, resume_offer: offer }) {
  if (dialog) return dialogMatter(dialog);
  const hasReply = reply?.length > 0;
  return [
    !(hasReply && item.kind === "done") && el("p.lead", {}, item.text),
    item.stale && note("ask", "Its machine is out of reach, so this is all that is known."),
    hasReply && markdown(reply),
    offer && commandCard("Resumes with", offer.command),
    offer?.missing.length && note("ask", `That leaves out: ${offer.missing.join(", ")}`),
  ];
}

// The controls for an item, which never changes its kind.
function controlsFor(signal, { id, ref, kind }, done) {
  if (kind === "dialog") {
    const { node, intent, show } = dialogOptions(signal, ref, done);
    return { nodes: [node], intents: [intent], show: (found) => show(found?.dialog) };
  }
  const hasEnded = kind === "died" || kind === "resume";
  const label = hasEnded ? "Dismiss" : [icon("check"), "Mark as seen"];
  const seen = { name: "seen", body: { id }, look: ".plain", label };
  const resume = { name: "resume", body: { ref }, look: ".primary", label: "Resume" };
  const actions = (hasEnded ? [seen, resume] : [seen]).map((it) =>
    action(signal, { ...it, what: "your tap", done }),
  );
  const buttons = el("div.buttons", {}, actions.map((it) => it.node));
  const box = hasEnded ? [] : [composer(signal, ref, done)];
  disarm(actions.map((it) => it.node));
  return {
    nodes: [...actions.map((it) => it.progress), buttons, ...box.map((it) => it.node)],
    intents: [...actions, ...box].map((it) => it.intent),
    show(found) {
      buttons.hidden = !found;
    },
  };
}

export function itemScreen(signal, id) {
  const heading = title("Inbox item");
  const place = el("p.sub");
  const toAgent = el("a.plain", { hidden: true }, "Agent", icon("onward"));
  const state = el("div.standing");
  const matter = el("div.matter");
  const glass = el("div");
  const closed = el("div", { role: "status" });
  const dock = el("div.dock", {}, closed);
  let item = null;
  let found = null;
  let controls = null;
  // The items that came after this one, when it was last in the inbox.
  let later = [];

  function nextLink() {
    const others = inbox().filter((it) => it.id !== id);
    const next = others.find((it) => later.includes(it.id)) ?? others[0];
    return next ? itemLink(next.id) : "#/";
  }

  function moveOn(result) {
    if (result?.offer) {
      const lacking = result.offer.missing.join(", ");
      return toast(`Not resumed: the command leaves out ${lacking}. Its tab offers it at your desk.`);
    }
    replaceRoute(nextLink());
  }

  function drawClosed(isClosed) {
    // The agent's next question is what the reader came for.
    const successor = inbox().find((it) => it.ref === item?.ref);
    const href = successor ? itemLink(successor.id) : nextLink();
    const link = el("a.plain", { href }, href === "#/" ? "Inbox" : "Next item");
    const text = "This has been dealt with, or has changed.";
    if (redraw(closed, isClosed && href, () => isClosed && note("quiet", text, link))) {
      disarm([link]);
    }
  }

  function draw() {
    if (signal.aborted) return;
    const open = fleet.items.get(id);
    item = open ?? item;
    if (open) {
      const ids = inbox().map((it) => it.id);
      later = ids.slice(ids.indexOf(id) + 1);
    }
    // The user's own act closes it too, a moment before its answer comes.
    if (!open && controls?.intents.some((intent) => intent.state === "sending")) return;
    drawClosed(fleet.known && !open);
    if (!item) {
      redraw(matter, fleet.known, () => fleet.known && empty("check", "No longer in the inbox"));
      return;
    }
    if (!found) redraw(matter, null, () => null);
    setText(heading, item.title || item.ref);
    setText(place, joined(item.brand, item.project, hostOf(item.ref)));
    toAgent.href = agentLink(item.ref, item.kind === "dialog" && "screen");
    toAgent.hidden = !fleet.agents.has(item.ref);
    const standing = [item.kind, item.at, item.stale];
    redraw(state, open && standing, () => open && status(...standing));
    if (found) {
      const shown = [found.dialog, found.reply, found.resume_offer, found.item.text, found.item.stale];
      redraw(matter, shown, () => matterOf(found));
    }
    if (isAboutTheScreen(found?.dialog) && !glass.firstChild) {
      glass.append(el("p.reason", {}, ONLY_THE_SCREEN), terminal(signal, item.ref, () => {}));
    }
    if (mayAct() && !controls) {
      controls = controlsFor(signal, item, moveOn);
      dock.append(...controls.nodes);
      for (const intent of controls.intents) intent.watch(signal, { changed: redrawSoon });
    }
    controls?.show(open && found);
  }

  function redrawSoon() {
    queueMicrotask(() => whenStill(draw));
  }

  const want = () => {
    const open = fleet.items.get(id);
    return open ? { query: { id }, version: open.revision } : null;
  };
  const { node } = loader(signal, "/api/item", want, (result) => {
    found = result;
    whenStill(draw);
  });
  draw();
  watch(signal, () => whenStill(draw));
  return el(
    "section.screen",
    {},
    header("#/", [heading, place], toAgent),
    el("div.scroll", { tabindex: 0 }, el("div.reading", {}, state, node, matter, glass)),
    dock,
  );
}
