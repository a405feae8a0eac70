// Something that the user asked for, from the tap to a definite answer.
//
// Its token and body are stored before the first request, and every repeat sends the same, so the
// server acts once. The page repeats by itself only just after the tap, or just after the server
// said that it is still at it. Any later, the user has to ask.

import { NO_ANSWER, newToken, post } from "./api.js";
import { fleet } from "./fleet.js";
import { toast } from "./notify.js";
import { keep, recall } from "./storage.js";

const REPEAT_WITHIN_MS = 5000;
const REPEAT_AFTER_MS = 1000;
const MAX_REPEATS = 2;

// Those with a request under way or a view that shows them.
const active = new Map();

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class Intent {
  constructor(key) {
    this.key = key;
    this.views = new Set();
    // "idle", "sending", "pending" (the server has it), "unsure" or "refused".
    this.state = this.stored ? "unsure" : "idle";
    this.message = "";
  }

  get stored() {
    return recall(this.key);
  }

  get isRunning() {
    return this.state === "sending" || this.state === "pending";
  }

  get isOpen() {
    return this.isRunning || this.state === "unsure";
  }

  // A token from before the device was paired again is new to the server.
  get isSafeToRepeat() {
    return this.stored?.device === fleet.device.id;
  }

  // `drafts` are the storage keys to clear once it has worked.
  start(path, body, drafts = []) {
    if (this.isOpen) return;
    // Another tab of this browser has begun the same.
    if (this.stored) return this.move("unsure");
    const origin = { at: Date.now(), device: fleet.device.id };
    keep(this.key, { path, body: { ...body, token: newToken() }, drafts, ...origin });
    this.send();
  }

  giveUp() {
    keep(this.key, null);
    this.move("idle");
  }

  async send() {
    const request = this.stored;
    if (this.isRunning) return;
    if (!request) return this.move("idle");
    this.move("sending");
    let trustedAt = Date.now();
    let repeats = 0;
    let message = "";
    do {
      try {
        const result = await post(request.path, request.body);
        if (!result?.pending) return this.succeed(request, result);
        trustedAt = Date.now();
        repeats = 0;
        if (!request.taken) keep(this.key, Object.assign(request, { taken: true }));
        this.move("pending");
        for (const view of [...this.views]) view.pending?.(result);
      } catch (error) {
        if (error.definite) return this.refuse(error.message);
        if (error.code !== NO_ANSWER) message = error.message;
        if (message || !this.isSafeToRepeat || ++repeats > MAX_REPEATS) break;
      }
      await pause(REPEAT_AFTER_MS);
    } while (Date.now() - trustedAt < REPEAT_WITHIN_MS);
    if (!this.views.size) toast("Something that you sent got no answer. Its draft is kept.");
    this.move("unsure", message);
  }

  succeed({ drafts, body }, result) {
    for (const key of [this.key, ...drafts]) keep(key, null);
    for (const view of [...this.views]) view.done?.(result, body);
    this.move("idle");
  }

  refuse(message) {
    keep(this.key, null);
    if (!this.views.size) toast(message);
    this.move("refused", message);
  }

  move(state, message = "") {
    Object.assign(this, { state, message });
    for (const view of [...this.views]) view.changed?.();
    this.release();
  }

  // `view` has any of `changed()`, `pending(resultSoFar)` and `done(result, body)`.
  watch(signal, view) {
    this.views.add(view);
    signal.addEventListener("abort", () => {
      this.views.delete(view);
      this.release();
    });
    view.changed?.();
  }

  release() {
    if (!this.views.size && !this.isRunning && active.get(this.key) === this) {
      active.delete(this.key);
    }
  }
}

export function intentOf(name) {
  const key = `intent:${name}`;
  if (!active.has(key)) active.set(key, new Intent(key));
  return active.get(key);
}
