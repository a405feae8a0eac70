// The form that starts an agent. It is a draft like any other.

import { el, redraw, setAttribute } from "../dom.js";
import { fleet, watch } from "../fleet.js";
import { intentOf } from "../intents.js";
import { toast } from "../notify.js";
import { draftBox, submitOnControlEnter } from "../parts/draft.js";
import { field, header, note, title, VERBATIM } from "../parts/frame.js";
import { loader } from "../parts/loader.js";
import { progress } from "../parts/progress.js";
import { agentLink, replaceRoute } from "../routes.js";
import { keep, recall } from "../storage.js";

const LOCAL = "local";
const SUGGEST_AFTER_MS = 250;
const STARTING = "It is starting. If it asks something first, that is in the inbox.";

function offer(select, choices, chosen) {
  const option = ([value, label]) => el("option", { value, selected: value === chosen }, label);
  redraw(select, choices, () => choices.map(option));
}

function visit({ ref, warnings }) {
  if (warnings?.length) toast(warnings.join(" "));
  replaceRoute(agentLink(ref));
}

export function newAgentScreen(signal) {
  const intent = intentOf("spawn");
  const chosen = { host: LOCAL, brand: "", directory: "", ...recall("new") };
  const host = el("select");
  const brand = el("select", { required: true });
  const suggestions = el("datalist", { id: "directories" });
  const path = { ...VERBATIM, required: true, list: suggestions.id, value: chosen.directory };
  const directory = el("input", path);
  const worktree = el("input", { ...VERBATIM, value: recall("new:worktree") });
  const prompt = draftBox(signal, "new:prompt", { class: "tall" });
  const missing = el("div");
  const start = el("button.primary", {}, "Start agent");
  let timer = null;
  let wasSubmitted = false;
  let isTouched = Boolean(chosen.directory);

  function takeChoices({ brands, directories }) {
    offer(brand, brands.map((it) => [it.name, it.title]), chosen.brand);
    redraw(suggestions, directories, () => directories.map((value) => el("option", { value })));
    redraw(missing, brands.length, () => {
      return !brands.length && note("ask", "roost found no agent installed on that machine.");
    });
    if (!isTouched) directory.value = directories[0] ?? "";
  }

  const query = { host: chosen.host, directory: chosen.directory };
  const choices = loader(signal, "/api/choices", () => ({ query }), takeChoices);

  function remember() {
    Object.assign(chosen, { host: host.value, brand: brand.value, directory: directory.value });
    keep("new", chosen);
    keep("new:worktree", worktree.value);
  }

  function submit(event) {
    event.preventDefault();
    remember();
    const body = {
      ...chosen,
      directory: chosen.directory.trim(),
      worktree: worktree.value.trim() || undefined,
      prompt: prompt.box.value.trim() ? prompt.box.value : undefined,
    };
    wasSubmitted = true;
    intent.start("/api/spawn", body, [prompt.key, "new:worktree"]);
  }

  host.addEventListener("input", () => {
    Object.assign(query, { host: host.value, directory: "" });
    directory.value = "";
    isTouched = false;
    choices.load();
  });
  directory.addEventListener("input", () => {
    isTouched = true;
    clearTimeout(timer);
    timer = setTimeout(() => {
      query.directory = directory.value;
      choices.load();
    }, SUGGEST_AFTER_MS);
  });

  const fields = el(
    "fieldset.form",
    { oninput: remember },
    el("div.pair", {}, field("Machine", host), field("Agent", brand)),
    choices.node,
    missing,
    field("Directory", directory),
    suggestions,
    field("First prompt", prompt.box),
    field("Worktree branch", worktree, "Optional. It then works in a checkout of its own."),
  );
  const form = el(
    "form.screen",
    { onsubmit: submit },
    header(null, [title("New agent")]),
    el("div.scroll", {}, el("div.reading", {}, fields)),
    el("div.dock", {}, progress(signal, intent, "your new agent", STARTING), start),
  );
  submitOnControlEnter(form);
  watch(signal, () => {
    const labels = new Set([LOCAL, chosen.host, ...fleet.hosts.map((it) => it.label)]);
    const named = [...labels].map((label) => [label, label === LOCAL ? "Local" : label]);
    offer(host, named, chosen.host);
  });
  intent.watch(signal, {
    changed() {
      fields.disabled = start.disabled = intent.isOpen;
      setAttribute(start, "aria-busy", intent.isRunning);
    },
    // Its prompt may be waiting for a question, which only the user can answer.
    pending(started) {
      if (wasSubmitted && started.ref) visit(started);
    },
    done: visit,
  });
  return form;
}
