// Make a photo small enough for a slow link, in a format that agents read.

import { failure } from "./api.js";

const MAX_SIDE_PX = 2048;
const MAX_UNTOUCHED_BYTES = 1024 * 1024;
const JPEG_QUALITY = 0.85;
const READ_BY_AGENTS = ["image/png", "image/jpeg", "image/gif", "image/webp"];

const unreadable = () => failure("not-a-photo", "That file is not a picture that this browser reads.");

export async function shrink(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw unreadable();
  });
  try {
    const scale = Math.min(MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height), 1);
    const isSmall = scale === 1 && file.size <= MAX_UNTOUCHED_BYTES;
    if (isSmall && READ_BY_AGENTS.includes(file.type)) return file;
    const canvas = document.createElement("canvas");
    canvas.width = Math.max(Math.round(bitmap.width * scale), 1);
    canvas.height = Math.max(Math.round(bitmap.height * scale), 1);
    const context = canvas.getContext("2d");
    // JPEG would turn what is transparent black.
    context.fillStyle = "#fff";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", JPEG_QUALITY));
    if (!blob) throw unreadable();
    return blob;
  } finally {
    bitmap.close();
  }
}
