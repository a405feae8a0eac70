// The box for an agent's next prompt. Its text stays until the server says that it went in.

import { button, el, setAttribute } from "../dom.js";
import { fleet, watch } from "../fleet.js";
import { icon } from "../icons.js";
import { intentOf } from "../intents.js";
import { toast } from "../notify.js";
import { attachments } from "./attachments.js";
import { draftBox, submitOnControlEnter } from "./draft.js";
import { progress } from "./progress.js";

const QUEUED = "Queued. It goes in when the agent is ready for it.";

export function composer(signal, ref, sent = () => {}) {
  const intent = intentOf(`prompt:${ref}`);
  const draft = draftBox(signal, `draft:${ref}`, { "aria-label": "Prompt" });
  const { box } = draft;
  const photos = attachments(ref, update);
  const picker = el("input", { type: "file", accept: "image/*", multiple: true, hidden: true });
  const attach = button(".round", () => picker.click(), icon("photo"));
  const send = el("button.round.primary", { "aria-label": "Send" }, icon("up"));
  const line = el("div.line", {}, attach, picker, box, send);
  const notes = progress(signal, intent, "your prompt", QUEUED);
  const form = el("form.composer", { onsubmit: submit }, notes, photos.node, line);
  const hasContent = () => Boolean(box.value.trim() || photos.paths().length);

  function update() {
    const agent = fleet.agents.get(ref);
    const isDeaf = fleet.known && !agent?.can_type;
    // A draft stays in sight, so that it can be copied to another agent.
    line.hidden = isDeaf && !hasContent();
    box.placeholder = agent?.state === "working" ? "Queue a prompt" : "Say what is next";
    box.readOnly = attach.disabled = intent.isOpen;
    send.disabled = intent.isOpen || !hasContent() || !photos.isReady();
    setAttribute(send, "aria-busy", intent.isRunning);
  }

  function submit(event) {
    event.preventDefault();
    if (send.disabled) return;
    const body = { ref, text: box.value, photos: photos.paths() };
    intent.start("/api/prompt", body, [draft.key, photos.key]);
  }

  attach.setAttribute("aria-label", "Attach a photo");
  picker.addEventListener("change", () => {
    photos.add([...picker.files]);
    picker.value = "";
  });
  box.addEventListener("input", update);
  box.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    if (!files.length || types.includes("text/plain") || intent.isOpen) return;
    event.preventDefault();
    photos.add([...files]);
  });
  // Taking the focus would close the keyboard, and move the button from under the finger.
  send.addEventListener("mousedown", (event) => event.preventDefault());
  submitOnControlEnter(form);
  intent.watch(signal, {
    changed() {
      photos.lock(intent.isOpen);
      update();
    },
    done() {
      draft.restore();
      toast("Prompt sent.");
      sent();
    },
  });
  watch(signal, update);
  return { node: form, intent };
}
