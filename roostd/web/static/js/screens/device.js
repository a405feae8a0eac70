// This device: its pushes, and signing out.

import { post } from "../api.js";
import { button, el, fill, setAttribute, setText } from "../dom.js";
import { fleet, mayAct } from "../fleet.js";
import { toast } from "../notify.js";
import { header, note, title } from "../parts/frame.js";
import { pushState, sendTestPush, turnPushOff, turnPushOn } from "../push.js";
import { disarm } from "../steady.js";
import { forgetAll } from "../storage.js";

const PUSH_WORDS = {
  on: "On. You get one for each thing that needs you while you are away.",
  off: "Off. Turn them on to hear when an agent needs you.",
  blocked: "Blocked. Allow notifications for this site in the browser's settings.",
  "needs-install": "Add roost to your Home Screen first, and open it from there.",
  "needs-https": "These need an HTTPS address, such as one from tailscale serve.",
  unsupported: "This browser cannot receive them.",
};

function setting(name, words, control) {
  return el("div.setting", {}, el("div", {}, el("h2", {}, name), words), control);
}

function pushSetting(attempt) {
  const words = el("p.reason", {}, "Checking…");
  const toggle = button(".switch", () => change(state === "on" ? turnPushOff : turnPushOn));
  const sendTest = () => sendTestPush().then(() => toast("A test is on its way."));
  const test = button(".plain", () => attempt(sendTest), "Send a test");
  let state = null;

  function draw() {
    setText(words, PUSH_WORDS[state] ?? "Not known.");
    setAttribute(toggle, "aria-checked", String(state === "on"));
    toggle.disabled = state !== "on" && state !== "off";
    test.hidden = state !== "on";
  }

  async function change(how) {
    toggle.disabled = true;
    await attempt(async () => {
      await how();
      state = await pushState();
    });
    draw();
  }

  toggle.setAttribute("role", "switch");
  toggle.setAttribute("aria-label", "Notifications");
  test.hidden = true;
  change(() => {});
  return setting("Notifications", el("div", {}, words, test), toggle);
}

function signOutSetting(attempt, signedOut) {
  const words = el("p.reason", {}, "This unpairs the device and deletes its drafts.");
  let isSure = false;
  const leave = button(".plain", confirm, "Sign out");

  async function confirm() {
    if (!isSure) {
      isSure = true;
      leave.className = "danger";
      setText(leave, "Yes, sign out");
      return disarm([leave]);
    }
    await attempt(async () => {
      await post("/api/logout");
      forgetAll();
      signedOut();
    });
  }

  return setting("Leave", words, leave);
}

export function deviceScreen(signedOut) {
  const notes = el("div", { role: "alert" });
  const may = mayAct()
    ? "It can answer, prompt and start agents."
    : "Read-only: it can look, but not act.";

  async function attempt(work) {
    fill(notes);
    try {
      await work();
    } catch (error) {
      fill(notes, note("bad", error.message));
    }
  }

  const settings = [
    setting(fleet.device.name, el("p.reason", {}, may)),
    pushSetting(attempt),
    signOutSetting(attempt, signedOut),
  ];
  const version = el("p.reason", {}, `roostd ${fleet.version}`);
  return el(
    "section.screen",
    {},
    header(null, [title("This device")]),
    el("div.scroll", {}, el("div.reading", {}, el("div.card", {}, settings), notes, version)),
  );
}
