// Pieces that every screen is made of.

import { ago } from "../clock.js";
import { button, el } from "../dom.js";
import { icon } from "../icons.js";
import { lookOf } from "../words.js";

export function mark() {
  return el("img.mark", { src: "/static/icons/icon.svg", alt: "" });
}

export function title(text) {
  return el("h1", { tabindex: -1 }, text);
}

export function header(back, words, ...extras) {
  const link = back && el("a.round.back", { href: back, "aria-label": "Back" }, icon("back"));
  return el("header.bar", {}, link, el("div.words", {}, words), extras);
}

export function empty(picture, heading, ...text) {
  return el("div.empty", {}, icon(picture), heading && el("h2", {}, heading), el("p", {}, ...text));
}

export function loading() {
  return el("p.loading", {}, "Loading…");
}

export function note(tone, text, ...actions) {
  const picture = icon({ good: "check", busy: "limited", quiet: "gone" }[tone] ?? "warning");
  const buttons = actions.some(Boolean) && el("div.buttons", {}, actions);
  return el(`div.note.${tone}`, {}, picture, el("p", {}, text), buttons);
}

export function trouble(error, retry) {
  const node = note("bad", error.message, button(".plain", retry, "Try again"));
  node.setAttribute("role", "alert");
  return node;
}

export function status(stateOrKind, at, stale) {
  const look = lookOf(stateOrKind);
  const label = el(`span.state.${look.tone}`, {}, icon(look.icon), look.label);
  return el("span.status", {}, label, stale && el("span.tag", {}, "stale"), ago(at));
}

export function lineCounts({ added = 0, removed = 0 }) {
  const plus = el("span.plus", {}, `+${added}`);
  return el("span.counts", {}, plus, " ", el("span.minus", {}, `−${removed}`));
}

export function field(label, control, hint) {
  return el("label.field", {}, el("span", {}, label), control, hint && el("small", {}, hint));
}

// For names, paths and codes, which a phone's keyboard must leave alone.
export const VERBATIM = {
  autocapitalize: "none",
  autocomplete: "off",
  autocorrect: "off",
  spellcheck: "false",
};
