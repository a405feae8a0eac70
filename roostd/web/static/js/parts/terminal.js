// An agent's live screen, at the size that its tab has.

import { address } from "../api.js";
import { timeOfDay } from "../clock.js";
import { button, el, fill, redraw, setAttribute } from "../dom.js";
import { keep, recall } from "../storage.js";
import { openStream } from "../stream.js";
import { loading, note } from "./frame.js";

const STYLES = ["bold", "dim", "italic", "underline"];

function colour(value) {
  if (Number.isInteger(value)) return `var(--ansi-${value})`;
  return /^#[0-9a-f]{6}$/i.test(value) ? value : "";
}

function drawRun(run) {
  const span = el("span", {}, run.text);
  let [ink, paper] = [colour(run.fg), colour(run.bg)];
  if (run.inverse) [ink, paper] = [paper || "var(--term-paper)", ink || "var(--term-ink)"];
  span.classList.add(...STYLES.filter((name) => run[name]));
  Object.assign(span.style, { color: ink, backgroundColor: paper });
  return span;
}

function drawCursor(col) {
  const span = el("span.cursor");
  span.style.marginLeft = `${col}ch`;
  return span;
}

// `liveChanged(isLive)` tells whether what is drawn is current.
export function terminal(signal, ref, liveChanged) {
  const lines = el("div.lines");
  const label = { role: "group", "aria-label": "The agent's screen", tabindex: 0, hidden: true };
  const glass = el("div.terminal", label, lines);
  const notes = el("div", { role: "status" }, loading());
  const fit = button(".plain", () => setFit(!recall("fit")), "Fit to width");
  let freshAt = null;
  let refusal = "";

  function setFit(isOn) {
    keep("fit", isOn);
    glass.classList.toggle("fit", isOn);
    setAttribute(fit, "aria-pressed", String(isOn));
  }

  function screen({ cols, rows, cursor }) {
    const isUsed = (row, at) => at === cursor?.row || row.some((run) => run.text.trim());
    const used = rows.findLastIndex(isUsed) + 1;
    const isFirst = glass.hidden;
    const atEnd = glass.scrollHeight - glass.scrollTop - glass.clientHeight < 8;
    while (lines.children.length > used) lines.lastChild.remove();
    while (lines.children.length < used) lines.append(el("div"));
    rows.slice(0, used).forEach((row, at) => {
      const col = at === cursor?.row ? cursor.col : null;
      const draw = () => [col !== null && drawCursor(col), ...row.map(drawRun)];
      redraw(lines.children[at], [row, col], draw);
    });
    glass.style.setProperty("--cols", cols);
    glass.hidden = false;
    if (isFirst || atEnd) glass.scrollTop = glass.scrollHeight;
    freshAt = Date.now();
    refusal = "";
    fill(notes);
    liveChanged(true);
  }

  function stale(why) {
    const asOf = freshAt ? ` This is the screen at ${timeOfDay(freshAt)}.` : "";
    if (notes.textContent !== why + asOf) fill(notes, note("ask", why + asOf));
    liveChanged(false);
  }

  function refused({ code, message }) {
    // Only after `away` does the server go on.
    if (code !== "away") stream.close();
    refusal = message;
    stale(message);
  }

  function beat() {
    if (freshAt && !refusal) freshAt = Date.now();
  }

  const lost = (failed) => (failed ? stale(refusal || "Not live.") : liveChanged(false));
  const stream = openStream(address("/api/screen", { ref }), { screen, refused, beat }, lost);
  signal.addEventListener("abort", stream.close);
  setFit(Boolean(recall("fit")));
  return el("div.watching", {}, notes, glass, fit);
}
