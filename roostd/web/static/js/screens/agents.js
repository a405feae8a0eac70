// Every agent, by host and project.

import { el, setText } from "../dom.js";
import { fleet, mayAct, watch } from "../fleet.js";
import { header, lineCounts, status, title, VERBATIM } from "../parts/frame.js";
import { liveList } from "../parts/rows.js";
import { agentLink } from "../routes.js";
import { activityOf, count, hostOf, joined, lookOf } from "../words.js";

const { compare } = new Intl.Collator("en", { numeric: true });

// Not by state: an agent keeps its place as it works and waits.
function inOrder(a, b) {
  const byHost = compare(hostOf(a.ref), hostOf(b.ref));
  return byHost || compare(a.project, b.project) || compare(a.ref, b.ref);
}

function matches(agent, words) {
  const { name, project, ref, brand, branch, state, doing } = agent;
  const text = joined(name, project, ref, brand, branch, lookOf(state).label, doing).toLowerCase();
  return words.every((word) => text.includes(word));
}

function row(agent) {
  const draw = () => [
    el(
      "span.naming",
      {},
      el("strong", {}, agent.name || agent.ref),
      status(agent.state, agent.since, agent.stale),
    ),
    el(
      "span.naming",
      {},
      el("span.place", {}, joined(agent.brand, activityOf(agent) || agent.branch)),
      agent.conflicts?.length && el("span.tag", {}, "conflicts"),
      agent.files && lineCounts(agent),
    ),
  ];
  return { key: agent.ref, href: agentLink(agent.ref), value: agent, draw };
}

function* grouped(agents) {
  const seen = new Set();
  for (const agent of agents) {
    const { project } = agent;
    const host = hostOf(agent.ref);
    const key = JSON.stringify([host, project]);
    const draw = () => [el("span", {}, project || "No project"), host && el("span.tag", {}, host)];
    if (!seen.has(key)) yield { key, value: key, draw };
    seen.add(key);
    yield row(agent);
  }
}

export function agentsScreen(signal) {
  const summary = el("p.sub");
  const filter = el("input", {
    ...VERBATIM,
    type: "search",
    "aria-label": "Filter agents",
    placeholder: "Filter by name, host or state",
    oninput: () => list.refresh(),
  });

  function entries() {
    const words = filter.value.toLowerCase().split(/\s+/);
    return grouped([...fleet.agents.values()].filter((it) => matches(it, words)).sort(inOrder));
  }

  function nothing() {
    if (fleet.agents.size) return ["agents", "No agent matches", "Try fewer words."];
    const how = mayAct() ? "Start one with New, or at your desk." : "None is running.";
    return ["roost", "No agents", how];
  }

  const top = [header(null, [title("Agents"), summary]), el("div.filter", {}, filter)];
  const list = liveList(signal, { top, entries, nothing });
  list.node.classList.add("agents");
  watch(signal, () => setText(summary, fleet.known ? count(fleet.agents.size, "agent") : ""));
  return list;
}
