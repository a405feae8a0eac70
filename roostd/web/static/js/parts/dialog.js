// An agent's question: what it is about, whole, and its options as buttons bound to its id.

import { button, el, redraw, setAttribute } from "../dom.js";
import { intentOf } from "../intents.js";
import { toast } from "../notify.js";
import { disarm } from "../steady.js";
import { joined, spelledOut } from "../words.js";
import { draftBox } from "./draft.js";
import { note } from "./frame.js";
import { wholePatch } from "./patch.js";
import { progress } from "./progress.js";

const HEADINGS = {
  permission: "Asks for permission",
  question: "Asks a question",
  plan: "Asks you to approve a plan",
  "start-up": "Asks before it starts",
};

export function card(caption, content) {
  return el("figure.card", {}, el("figcaption", {}, caption), content);
}

export function commandCard(caption, command) {
  return card(caption, el("pre.command", {}, command));
}

export function dialogMatter({ kind, text, tool, command, edit, detail, paths = [], unreadable }) {
  const files = paths.join(", ");
  // The one line of a permission only repeats the start of its command or its file.
  const isRepeat = kind === "permission" && (command || edit);
  return [
    el("h2.question", {}, HEADINGS[kind] ?? HEADINGS.question),
    !isRepeat && el("p.lead", {}, spelledOut(text)),
    command && commandCard(tool ?? "Command", command),
    edit && card(joined(tool, files) || "Edit", wholePatch(edit)),
    !edit && files && commandCard("Files", paths.join("\n")),
    detail && el("p.detail-text", {}, spelledOut(detail)),
    unreadable && note("ask", `Its options cannot be shown here: ${unreadable}`),
  ];
}

export function dialogOptions(signal, ref, answered) {
  const intent = intentOf(`answer:${ref}`);
  const options = el("fieldset.options", { "aria-label": "Options" });
  const node = el("div", {}, progress(signal, intent, "your answer"), options);

  function draw(dialog) {
    const keyOf = (option) => `answer:${ref}:${option.label}`;
    const drafts = dialog.options.filter((option) => option.takes_text).map(keyOf);
    return dialog.options.map((option) => {
      const label = `Words to go with “${option.label}”`;
      const attributes = { "aria-label": label, placeholder: label };
      const box = option.takes_text && draftBox(signal, keyOf(option), attributes).box;
      const choose = () => {
        const text = box ? box.value.trim() : undefined;
        const body = { ref, dialog_id: dialog.id, option: option.number, text };
        intent.start("/api/answer", body, drafts);
      };
      const number = el("span.number", { "aria-hidden": true }, String(option.number));
      const chooser = button(".option", choose, number, el("span", {}, spelledOut(option.label)));
      return box ? el("div.with-words", {}, chooser, box) : chooser;
    });
  }

  intent.watch(signal, {
    changed() {
      options.disabled = intent.isOpen;
      setAttribute(options, "aria-busy", intent.isRunning);
    },
    done() {
      toast("Answered.");
      answered();
    },
  });
  return {
    node,
    intent,
    // With no dialog, there are no options.
    show(dialog) {
      const isForAnother = dialog && intent.stored?.body.dialog_id !== dialog.id;
      if (intent.state === "unsure" && isForAnother) intent.giveUp();
      if (redraw(options, dialog, () => dialog && draw(dialog))) {
        disarm([...options.querySelectorAll("button")]);
      }
    },
  };
}
