// How states and kinds are named and drawn. A tone is a colour, which never stands alone.

const look = (label, icon, tone) => ({ label, icon, tone });

const LOOKS = {
  working: look("Working", "working", "busy"),
  waiting: look("Waiting", "waiting", "ask"),
  finished: look("Finished", "finished", "good"),
  interrupted: look("Interrupted", "interrupted", "quiet"),
  failed: look("Failed", "warning", "bad"),
  limited: look("Usage limit", "limited", "ask"),
  died: look("Died", "died", "bad"),
  idle: look("Idle", "idle", "quiet"),
  gone: look("Gone", "gone", "quiet"),
  dialog: look("Needs an answer", "waiting", "ask"),
  alert: look("Alert", "warning", "busy"),
  done: look("Finished", "finished", "good"),
  resume: look("Not resumed", "again", "quiet"),
};

export function lookOf(stateOrKind) {
  return LOOKS[stateOrKind] ?? look(String(stateOrKind), "idle", "quiet");
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function joined(...parts) {
  return parts.filter(Boolean).join(" · ");
}

// What it is doing, if that says more than its state.
export function activityOf({ doing, state }) {
  return doing === state ? "" : doing;
}

// "" for this machine.
export function hostOf(ref) {
  return ref.slice(0, Math.max(ref.lastIndexOf(":"), 0));
}

// These reorder or hide text, so that one option could read as another.
const UNSEEN = /[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

export function spelledOut(text) {
  return text.replace(UNSEEN, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
