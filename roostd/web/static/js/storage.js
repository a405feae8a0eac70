// What outlasts a reload: drafts, and actions with no definite answer.

import { toast } from "./notify.js";

const PREFIX = "roost:";
const MAX_ENTRIES = 300;

// What the browser would not store: it is full, or storage is off.
const unsaved = new Map();

function entry(name) {
  try {
    return JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

function names() {
  try {
    return Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  } catch {
    return [];
  }
}

export function recall(key) {
  return unsaved.has(key) ? unsaved.get(key) : (entry(PREFIX + key)?.value ?? null);
}

// An empty value forgets the key.
export function keep(key, value) {
  try {
    if (value) localStorage.setItem(PREFIX + key, JSON.stringify({ at: Date.now(), value }));
    else localStorage.removeItem(PREFIX + key);
    unsaved.delete(key);
  } catch {
    if (value && !unsaved.size) toast("This browser is not saving drafts. A reload loses them.");
    unsaved.set(key, value || null);
  }
}

export function forgetOldest() {
  const dated = names().map((name) => [entry(name)?.at ?? 0, name]);
  dated.sort(([a], [b]) => b - a);
  for (const [, name] of dated.slice(MAX_ENTRIES)) localStorage.removeItem(name);
}

export function forgetAll() {
  unsaved.clear();
  for (const name of names()) localStorage.removeItem(name);
}
