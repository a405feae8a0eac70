// Relative times, by the server's clock. One timer runs, until the first of them next changes.

import { el, setText } from "./dom.js";

const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
];
// Two hundred rows would otherwise each wake the page once a minute.
const MIN_TICK_SECONDS = 20;

let skew = 0;
let timer = null;
let due = Infinity;

export function setServerTime(seconds) {
  skew = seconds - Date.now() / 1000;
}

function write(node) {
  const age = Math.max(Date.now() / 1000 + skew - Number(node.dataset.at), 0);
  const [size, unit] = UNITS.find(([seconds]) => age >= seconds) ?? [60];
  setText(node, unit ? `${Math.floor(age / size)} ${unit}` : "now");
  const wait = Math.max(size - (age % size), MIN_TICK_SECONDS) * 1000;
  if (document.hidden || Date.now() + wait >= due) return;
  clearTimeout(timer);
  due = Date.now() + wait;
  timer = setTimeout(tick, wait);
}

function tick() {
  clearTimeout(timer);
  due = Infinity;
  document.querySelectorAll("time[data-at]").forEach(write);
}

export function ago(at) {
  if (!at) return null;
  const node = el("time", { "data-at": at, datetime: new Date(at * 1000).toISOString() });
  write(node);
  return node;
}

// A moment of this device's clock, with its day unless that is today.
export function timeOfDay(milliseconds) {
  const date = new Date(milliseconds);
  const day = date.toDateString() === new Date().toDateString() ? {} : { weekday: "short" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

document.addEventListener("visibilitychange", tick);
