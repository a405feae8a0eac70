// Passing messages: a toast for everyone, and an announcement for a screen reader.

const TOAST_MS = 2500;
const TOAST_MS_PER_CHARACTER = 45;

let timer = null;

export function toast(message) {
  const node = document.getElementById("toast");
  node.textContent = message;
  clearTimeout(timer);
  timer = setTimeout(
    () => node.replaceChildren(),
    TOAST_MS + TOAST_MS_PER_CHARACTER * message.length,
  );
}

export function announce(message) {
  document.getElementById("announcer").textContent = message;
}
