// One agent: its replies, its changes and its screen, above the box for its next prompt.

import { button, el, fill, redraw, setAttribute, setText } from "../dom.js";
import { dialogItemOf, fleet, mayAct, watch } from "../fleet.js";
import { icon } from "../icons.js";
import { toast } from "../notify.js";
import { action } from "../parts/action.js";
import { changes } from "../parts/changes.js";
import { composer } from "../parts/composer.js";
import { header, status, title } from "../parts/frame.js";
import { keypad } from "../parts/keypad.js";
import { replies } from "../parts/replies.js";
import { terminal } from "../parts/terminal.js";
import { agentLink, itemLink } from "../routes.js";
import { disarm, whenStill } from "../steady.js";
import { activityOf, hostOf, joined } from "../words.js";

const TABS = { replies: "Replies", changes: "Changes", screen: "Screen" };
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

function screenWithKeys(signal, ref) {
  const keys = mayAct() && keypad(signal, ref);
  const glass = terminal(signal, ref, (isLive) => {
    if (keys) keys.disabled = !isLive;
  });
  if (keys) {
    watch(signal, () => {
      keys.hidden = !fleet.agents.get(ref)?.can_type;
    });
  }
  return [glass, keys];
}

const PANELS = { replies, changes, screen: screenWithKeys };

function tabbed(signal, ref, first) {
  const names = Object.keys(TABS);
  const panel = el("div.scroll.panel", { role: "tabpanel", tabindex: 0 });
  const tabs = names.map((name) => button("", () => choose(name), TABS[name]));
  const bar = el("div.tabs", { role: "tablist", onkeydown: step }, tabs);
  let visit = null;

  function choose(chosen) {
    visit?.abort();
    visit = new AbortController();
    tabs.forEach((tab, at) => {
      tab.setAttribute("role", "tab");
      tab.tabIndex = names[at] === chosen ? 0 : -1;
      setAttribute(tab, "aria-selected", String(names[at] === chosen));
    });
    panel.setAttribute("aria-label", TABS[chosen]);
    fill(panel, PANELS[chosen](visit.signal, ref));
    panel.scrollTop = 0;
    history.replaceState(null, "", agentLink(ref, chosen !== names[0] && chosen));
  }

  function step(event) {
    if (!ARROWS[event.key]) return;
    const next = tabs.at((tabs.indexOf(event.target) + ARROWS[event.key]) % tabs.length);
    next.focus();
    next.click();
  }

  signal.addEventListener("abort", () => visit.abort());
  choose(names.includes(first) ? first : names[0]);
  return [bar, panel];
}

export function agentScreen(signal, ref, tab) {
  const heading = title(ref);
  const place = el("p.sub");
  const state = el("div.doing");
  const answer = el("a.primary", { hidden: true }, mayAct() ? "Answer" : "Question");
  const stop =
    mayAct() &&
    action(signal, {
      name: "interrupt",
      body: { ref },
      what: "your interrupt",
      look: ".plain",
      label: [icon("stop"), "Interrupt"],
      done: () => toast("Interrupted."),
    });

  function reveal(node, isShown) {
    if (isShown && node.hidden) disarm([node]);
    node.hidden = !isShown;
  }

  function draw() {
    const agent = fleet.agents.get(ref);
    const asking = dialogItemOf(ref);
    if (agent) {
      setText(heading, agent.name || ref);
      setText(place, joined(agent.brand, agent.project, hostOf(ref), agent.branch));
    }
    const { since, stale, conflicts } = agent ?? {};
    const clash = conflicts?.length && `Conflicts with ${conflicts.join(", ")}`;
    const words = joined(agent && activityOf(agent), clash);
    const now = agent?.state ?? (fleet.known && "gone");
    redraw(state, [now, since, stale, words], () => {
      return now && [status(now, since, stale), el("span.place", {}, words)];
    });
    if (asking) answer.href = itemLink(asking.id);
    reveal(answer, asking);
    if (stop) reveal(stop.node, !asking && agent?.state === "working" && agent.can_type);
  }

  draw();
  watch(signal, () => whenStill(draw));
  return el(
    "section.screen",
    {},
    header("#/agents", [heading, place], answer, stop?.node),
    state,
    tabbed(signal, ref, tab),
    stop && el("div.dock", {}, stop.progress, composer(signal, ref).node),
  );
}
