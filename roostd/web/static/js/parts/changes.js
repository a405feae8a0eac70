// What an agent has changed, in all or in one turn. A file's patch is drawn when it is opened.

import { arrange, button, el, redraw } from "../dom.js";
import { fleet } from "../fleet.js";
import { icon } from "../icons.js";
import { count } from "../words.js";
import { empty, lineCounts, note } from "./frame.js";
import { loader } from "./loader.js";
import { filePatch } from "./patch.js";

const MAX_FILES_OPEN_AT_FIRST = 3;
const FILES_AT_A_TIME = 200;

function fileBlock(isOpen) {
  const summary = el("summary");
  const body = el("div");
  const node = el("details.card", { open: isOpen, ontoggle: drawBody }, summary, body);
  let file = null;

  function drawBody() {
    if (!node.open) return;
    const { patch, cut, binary } = file;
    redraw(body, [patch, cut], () => [
      binary ? el("p.reason", {}, "A binary file.") : patch && filePatch(patch),
      cut && el("p.reason", {}, cut),
    ]);
  }

  function show(changed) {
    file = changed;
    const { path, old_path, status, added, removed } = file;
    redraw(summary, [path, old_path, status, added, removed], () => [
      icon("onward"),
      el("span.path", {}, old_path ? `${old_path} → ${path}` : path),
      status !== "modified" && el("span.tag", {}, status),
      lineCounts(file),
    ]);
    drawBody();
  }

  return { node, show };
}

function summaryOf({ files, base, warnings = [], shared_with = [], unlisted }) {
  const sum = (name) => files.reduce((total, file) => total + file[name], 0);
  const counts = lineCounts({ added: sum("added"), removed: sum("removed") });
  return [
    files.length
      ? el("p.reason", {}, `${count(files.length, "file")} `, counts, ` · ${base}`)
      : empty("check", "No changes", `Compared with: ${base}`),
    ...warnings.map((warning) => note("ask", warning)),
    shared_with.length && note("ask", `Also at work in this checkout: ${shared_with.join(", ")}`),
    unlisted && note("ask", `Too many to list: ${count(unlisted, "more file")} changed.`),
  ];
}

export function changes(signal, ref) {
  const scope = el("select", { "aria-label": "Which changes" });
  const summary = el("div");
  const list = el("div.files");
  const more = button(".plain.more", showMore, "More files");
  let blocks = new Map();
  let files = [];
  let room = FILES_AT_A_TIME;

  function drawFiles() {
    const before = blocks;
    blocks = new Map();
    for (const file of files.slice(0, room)) {
      const block = before.get(file.path) ?? fileBlock(files.length <= MAX_FILES_OPEN_AT_FIRST);
      block.show(file);
      blocks.set(file.path, block);
    }
    arrange(list, Array.from(blocks.values(), (block) => block.node));
    more.hidden = files.length <= room;
  }

  function showMore() {
    room += FILES_AT_A_TIME;
    drawFiles();
  }

  function drawScope(turns) {
    const chosen = scope.value;
    const option = (value, label) => el("option", { value, selected: value === chosen }, label);
    const each = turns.map((number) => option(String(number), `Turn ${number}`)).reverse();
    redraw(scope, turns, () => [option("", "All changes"), ...each]);
  }

  function take(diff) {
    files = diff.files;
    drawScope(diff.turns);
    const counted = files.map((file) => [file.added, file.removed]);
    redraw(summary, { ...diff, files: counted }, () => summaryOf(diff));
    drawFiles();
  }

  function want() {
    const { turn, added, removed } = fleet.agents.get(ref) ?? {};
    return { query: { ref, turn: scope.value || undefined }, version: [turn, added, removed] };
  }

  drawScope([]);
  drawFiles();
  const { node, load } = loader(signal, "/api/diff", want, take);
  scope.addEventListener("change", () => {
    // One turn's files must not stand under another's name, should the request fail.
    files = [];
    drawFiles();
    redraw(summary, null, () => null);
    load();
  });
  const tools = el("div.tools", {}, scope, button(".plain", load, icon("again"), "Refresh"));
  return el("div.reading", {}, tools, node, summary, list, more);
}
