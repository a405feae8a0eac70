// The photos of a draft. Each is uploaded when chosen, and its path is stored with the draft.

import { newToken, upload } from "../api.js";
import { button, el, fill } from "../dom.js";
import { icon } from "../icons.js";
import { toast } from "../notify.js";
import { shrink } from "../photo.js";
import { keep, recall } from "../storage.js";
import { note } from "./frame.js";

const MAX_PHOTOS = 4;

export function attachments(ref, changed) {
  const key = `photos:${ref}`;
  const node = el("div.attachments");
  // Those with no path yet: {file, token, error?}.
  const unsent = new Set();
  const stored = () => recall(key) ?? [];
  let locked = false;

  function chip(name, remove) {
    const cross = button(".round", remove, icon("close"));
    cross.setAttribute("aria-label", `Remove ${name}`);
    cross.disabled = locked;
    return el("span.chip", {}, icon("photo"), el("span", {}, name), cross);
  }

  function draw() {
    const sent = stored().map(({ name, path }) => chip(name, () => forget(path)));
    const waiting = [...unsent].map((photo) => {
      const { file, error } = photo;
      if (!error) return chip(`Uploading ${file.name}…`, () => drop(photo));
      const again = !error.definite && button(".plain", () => send(photo), "Try again");
      const remove = button(".plain", () => drop(photo), "Remove");
      return note("bad", `${file.name} was not attached. ${error.message}`, remove, again);
    });
    fill(node, sent, waiting);
  }

  function update() {
    draw();
    changed();
  }

  function forget(path) {
    const rest = stored().filter((photo) => photo.path !== path);
    keep(key, rest.length && rest);
    update();
  }

  function drop(photo) {
    unsent.delete(photo);
    update();
  }

  async function send(photo) {
    photo.error = null;
    unsent.add(photo);
    update();
    try {
      const blob = await shrink(photo.file);
      const { path } = await upload("/api/photo", { ref, token: photo.token }, blob);
      if (unsent.delete(photo)) keep(key, [...stored(), { name: photo.file.name, path }]);
    } catch (error) {
      photo.error = error;
      if (!node.isConnected) toast(`${photo.file.name} was not attached. ${error.message}`);
    }
    update();
  }

  return {
    node,
    key,
    paths: () => stored().map((photo) => photo.path),
    isReady: () => !unsent.size,
    add(files) {
      const room = Math.max(MAX_PHOTOS - stored().length - unsent.size, 0);
      if (files.length > room) toast(`A prompt takes up to ${MAX_PHOTOS} photos.`);
      for (const file of files.slice(0, room)) send({ file, token: newToken() });
    },
    lock(isLocked) {
      locked = isLocked;
      draw();
    },
  };
}
