// The page's copy of the agents and the inbox, and how fresh it is.

import { get } from "./api.js";
import { setServerTime } from "./clock.js";
import { announce } from "./notify.js";
import { openStream } from "./stream.js";
import { count, lookOf } from "./words.js";

export const fleet = {
  device: null,
  version: "",
  // Whether any snapshot has come.
  known: false,
  // "opening", "live" or "lost".
  link: "opening",
  up: true,
  // When the data was last known to be true, by this device's clock.
  freshAt: null,
  // Each has `awayAt` if this page saw it go.
  hosts: [],
  agents: new Map(),
  items: new Map(),
};

const watchers = new Set();
let stream = null;
let isFrameDue = false;

// Call `watcher` now, and at most once a frame after changes, until the signal aborts.
export function watch(signal, watcher) {
  watchers.add(watcher);
  signal.addEventListener("abort", () => watchers.delete(watcher));
  watcher();
}

function changed() {
  if (isFrameDue) return;
  isFrameDue = true;
  requestAnimationFrame(() => {
    isFrameDue = false;
    for (const watcher of [...watchers]) if (watchers.has(watcher)) watcher();
  });
}

export function inbox() {
  return [...fleet.items.values()].sort((a, b) => a.rank - b.rank || a.at - b.at);
}

export function dialogItemOf(ref) {
  return inbox().find((item) => item.ref === ref && item.kind === "dialog");
}

export function isLive() {
  return fleet.link === "live" && fleet.up;
}

export function mayAct() {
  return !fleet.device?.read_only;
}

function heard({ now }) {
  if (now) setServerTime(now);
  if (fleet.up) fleet.freshAt = Date.now();
}

function takeHosts(hosts) {
  const before = new Map(fleet.hosts.map((host) => [host.label, host]));
  fleet.hosts = hosts.map((host) => {
    const old = before.get(host.label);
    const awayAt = old && (old.trouble ? old.awayAt : fleet.freshAt);
    return { ...host, awayAt: host.trouble ? awayAt : null };
  });
}

function tellOf(items) {
  if (items.length > 1) announce(`${count(items.length, "new item")} in the inbox`);
  else if (items.length) announce(`${items[0].title}: ${lookOf(items[0].kind).label}`);
}

function takeChange(change) {
  heard(change);
  fleet.up = change.up ?? fleet.up;
  if (change.hosts) takeHosts(change.hosts);
  for (const ref of change.gone ?? []) fleet.agents.delete(ref);
  for (const id of change.closed ?? []) fleet.items.delete(id);
  for (const agent of change.agents ?? []) fleet.agents.set(agent.ref, agent);
  for (const item of change.items ?? []) fleet.items.set(item.id, item);
  changed();
}

function takeSnapshot(snapshot) {
  Object.assign(fleet, { link: "live", up: snapshot.up });
  // A server with no daemon may know less than this page does.
  if (snapshot.up || !fleet.known) {
    Object.assign(fleet, { known: snapshot.up, agents: new Map(), items: new Map() });
    takeChange(snapshot);
  }
  changed();
}

function lose(failed) {
  if (failed || fleet.link === "live") fleet.link = failed ? "lost" : "opening";
  // An EventSource hides its status. This tells a revoked device from a bad network.
  // Even when the browser says that it is offline, since loopback still works then.
  if (failed) get("/api/session").catch(() => {});
  changed();
}

export function follow() {
  const change = (data) => {
    tellOf((data.items ?? []).filter((item) => !fleet.items.has(item.id)));
    takeChange(data);
  };
  stream = openStream("/api/events", { snapshot: takeSnapshot, change, beat: heard }, lose);
}

export function renew() {
  stream?.renew();
}

export function unfollow() {
  stream?.close();
  stream = null;
  Object.assign(fleet, { known: false, link: "opening", up: true, freshAt: null, hosts: [] });
  fleet.agents.clear();
  fleet.items.clear();
}
