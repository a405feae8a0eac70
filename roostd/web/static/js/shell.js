// The frame of the app: navigation, a list pane, and a detail pane. A phone shows one pane.

import { el, fill, setAttribute, setText } from "./dom.js";
import { fleet, mayAct, watch } from "./fleet.js";
import { icon } from "./icons.js";
import { freshness } from "./parts/freshness.js";
import { empty, mark } from "./parts/frame.js";
import { currentRoute } from "./routes.js";
import { agentScreen } from "./screens/agent.js";
import { agentsScreen } from "./screens/agents.js";
import { deviceScreen } from "./screens/device.js";
import { inboxScreen } from "./screens/inbox.js";
import { itemScreen } from "./screens/item.js";
import { newAgentScreen } from "./screens/new_agent.js";

function navigation() {
  const badge = el("span.badge");
  const link = (href, picture, ...label) => el("a", { href }, icon(picture), ...label);
  const links = {
    inbox: link("#/", "inbox", "Inbox", badge),
    agents: link("#/agents", "agents", "Agents"),
    ...(mayAct() && { new: link("#/new", "plus", "New") }),
    device: link("#/device", "device", "Device"),
  };
  return { node: el("nav", { "aria-label": "Main" }, mark(), Object.values(links)), links, badge };
}

export function openShell(root, signal, signedOut) {
  const nav = navigation();
  const lists = { inbox: inboxScreen(signal), agents: agentsScreen(signal) };
  const detail = el("div.pane.detail");
  const listPane = el("div.pane.list", {}, lists.inbox.node, lists.agents.node);
  const main = el("main", {}, listPane, detail);
  const renaming = new MutationObserver(retitle);
  let visit = null;
  let title = null;
  let shownLink = "";

  function place({ name, id, tab }, until) {
    if (name === "item" && id) return ["inbox", itemScreen(until, id)];
    if (name === "agent" && id) return ["agents", agentScreen(until, id, tab)];
    if (name === "new" && mayAct()) return ["new", newAgentScreen(until)];
    if (name === "device") return ["device", deviceScreen(signedOut)];
    return [name === "agents" ? "agents" : "inbox", null];
  }

  function retitle() {
    const open = fleet.items.size;
    setText(nav.badge, open ? String(open) : "");
    document.title = `${open ? `(${open}) ` : ""}${title.textContent} · roost`;
  }

  function navigate() {
    visit?.abort();
    visit = new AbortController();
    const route = currentRoute();
    const [section, screen] = place(route, visit.signal);
    const list = lists[section] ?? lists.agents;
    const cameFrom = shownLink;
    shownLink = screen ? `#/${route.name}/${encodeURIComponent(route.id)}` : "";
    main.dataset.shows = screen ? "detail" : "list";
    fill(detail, screen ?? empty("roost", "", "Choose something from the list."));
    for (const it of Object.values(lists)) it.show(it === list, shownLink);
    for (const [name, link] of Object.entries(nav.links)) {
      setAttribute(link, "aria-current", name === section && "page");
    }
    title = (screen ?? list.node).querySelector("h1");
    // A screen that was opened by its address learns its name later.
    renaming.disconnect();
    renaming.observe(title, { childList: true });
    retitle();
    ((!screen && list.linkTo(cameFrom)) || title).focus({ preventScroll: true });
  }

  fill(root, el("div.shell", {}, nav.node, el("div.stage", {}, freshness(signal), main)));
  window.addEventListener("hashchange", navigate, { signal });
  signal.addEventListener("abort", () => visit.abort());
  navigate();
  watch(signal, retitle);
}
