// The strip that says when what is shown may no longer be true, and since when.

import { timeOfDay } from "../clock.js";
import { button, el, redraw } from "../dom.js";
import { fleet, isLive, renew, watch } from "../fleet.js";
import { icon } from "../icons.js";
import { disarm, whenStill } from "../steady.js";

// A renewal that is quicker than this is not worth moving the page for.
const QUIET_RENEWAL_MS = 1000;
const MAX_HOSTS_NAMED = 2;

function hostsAway() {
  const away = fleet.hosts.filter((host) => host.trouble);
  if (away.length > MAX_HOSTS_NAMED) {
    return `${away.length} hosts are away. What they last showed is marked stale.`;
  }
  const since = (host) => (host.awayAt ? ` since ${timeOfDay(host.awayAt)}` : "");
  return away.map((host) => `${host.label} is away${since(host)}: ${host.trouble}`).join("\n");
}

function words(isSlow) {
  const asOf = fleet.freshAt ? ` Shown as of ${timeOfDay(fleet.freshAt)}.` : "";
  if (fleet.link === "lost") return `No connection to roost.${asOf}`;
  if (fleet.link === "opening" && isSlow && fleet.known) return `Reconnecting.${asOf}`;
  if (!fleet.up) return `The daemon is not answering.${asOf}`;
  return hostsAway();
}

export function freshness(signal) {
  const node = el("div.freshness", { role: "status" });
  let timer = null;
  let isSlow = false;

  function draw() {
    const text = words(isSlow);
    const canRetry = fleet.link === "lost";
    const height = node.offsetHeight;
    const retry = () => canRetry && button(".plain", renew, "Retry");
    redraw(node, [text, canRetry], () => text && [icon("warning"), el("p", {}, text), retry()]);
    node.parentElement?.classList.toggle("is-stale", Boolean(text) && !isLive());
    if (node.offsetHeight !== height) disarm([...document.querySelectorAll(".rows, .options")]);
  }

  let shown = null;
  function update() {
    const state = JSON.stringify([words(isSlow), fleet.link]);
    if (state !== shown) whenStill(draw);
    shown = state;
  }

  watch(signal, () => {
    if (fleet.link === "opening") {
      timer ??= setTimeout(() => {
        isSlow = true;
        update();
      }, QUIET_RENEWAL_MS);
    } else {
      clearTimeout(timer);
      timer = null;
      isSlow = false;
    }
    update();
  });
  return node;
}
