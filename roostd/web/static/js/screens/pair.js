// Pairing, with a code that is typed or came in the QR code's address.

import { post } from "../api.js";
import { el, fill } from "../dom.js";
import { field, mark, note, title, VERBATIM } from "../parts/frame.js";

const MAX_NAME_CHARS = 60;
const MAX_CODE_CHARS = 64;
const KINDS = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];

export function pairScreen({ code = "", note: why, paired }) {
  const kind = KINDS.find((it) => navigator.userAgent.includes(it)) ?? "Browser";
  const typed = { ...VERBATIM, autocapitalize: "characters", maxlength: MAX_CODE_CHARS };
  const codeBox = el("input.code", { ...typed, required: true, value: code });
  const nameBox = el("input", { required: true, value: kind, maxlength: MAX_NAME_CHARS });
  const submit = el("button.primary", {}, "Pair this device");
  const notes = el("div", { role: "alert" }, why && note("ask", why));

  async function pair(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await post("/api/pair", { code: codeBox.value.trim(), name: nameBox.value.trim() || kind });
      await paired();
    } catch (error) {
      fill(notes, note("bad", error.message));
      codeBox.focus();
    }
    submit.disabled = false;
  }

  const how = code
    ? ["Your code is filled in. It works once."]
    : ["On your computer, run ", el("code", {}, "roost web pair"), " and type the code it shows."];
  return el(
    "main.pairing",
    {},
    el(
      "form.form",
      { onsubmit: pair },
      mark(),
      title("Pair with roost"),
      el("p.reason", {}, how),
      notes,
      field("Code", codeBox),
      field("Name for this device", nameBox),
      submit,
    ),
  );
}
