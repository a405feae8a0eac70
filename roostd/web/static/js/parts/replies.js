// An agent's turns, newest first.

import { get } from "../api.js";
import { arrange, button, el, fill, redraw } from "../dom.js";
import { fleet } from "../fleet.js";
import { empty, status, trouble } from "./frame.js";
import { loader } from "./loader.js";
import { markdown } from "./markdown.js";

// Past this the oldest leave the page. They can be asked for again.
const MAX_TURNS_SHOWN = 500;

function drawTurn({ number, outcome, reason, reply, started_at, ended_at }) {
  const state = status(outcome ?? "working", ended_at ?? started_at);
  return [
    el("header", {}, el("h2", {}, `Turn ${number}`), state),
    reason && el("p.reason", {}, reason),
    reply?.length ? markdown(reply) : outcome === "done" && el("p.reason", {}, "It gave no reply."),
  ];
}

export function replies(signal, ref) {
  const list = el("div.turns");
  const foot = el("div");
  const shown = new Map();
  const oldest = () => Math.min(...shown.keys());

  async function loadOlder() {
    try {
      take(await get("/api/replies", { ref, before: oldest() }));
    } catch (error) {
      fill(foot, trouble(error, loadOlder));
    }
  }

  function take({ turns, more }) {
    const last = turns.at(-1)?.number ?? 0;
    // After a long absence, the newest page may not reach what is shown.
    if (more && last > Math.max(0, ...shown.keys()) + 1) shown.clear();
    const reachesEnd = last <= oldest();
    for (const turn of turns) {
      if (!shown.has(turn.number)) shown.set(turn.number, el("article.turn"));
      redraw(shown.get(turn.number), turn, () => drawTurn(turn));
    }
    while (shown.size > MAX_TURNS_SHOWN) shown.delete(oldest());
    const numbers = [...shown.keys()].sort((a, b) => b - a);
    arrange(list, numbers.map((number) => shown.get(number)));
    if (!shown.size) fill(foot, empty("inbox", "No replies yet", "Each turn's reply shows here."));
    else if (reachesEnd) fill(foot, more && button(".plain.more", loadOlder, "Earlier turns"));
  }

  const want = () => ({ query: { ref }, version: fleet.agents.get(ref)?.turn });
  return el("div.reading", {}, loader(signal, "/api/replies", want, take).node, list, foot);
}
