// A stream of server-sent events that notices silence and renews itself.
//
// A phone suspends a hidden page's connections without a word. So the stream is closed when the
// page is hidden, and opened afresh when it shows again or the network returns.

// The server beats every 20 s.
const SILENCE_MS = 45_000;
const FIRST_WORD_MS = 10_000;
const RETRY_MS = [500, 1000, 2000, 5000, 15_000];

// `on` maps event names to handlers. `lost(failed)` is called whenever what came may be old.
export function openStream(url, on, lost) {
  const life = new AbortController();
  let source = null;
  let timer = null;
  let failures = 0;

  function after(milliseconds, action) {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  }

  function drop() {
    clearTimeout(timer);
    source?.close();
  }

  function fail() {
    drop();
    if (!document.hidden) after(RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)], connect);
    lost(true);
  }

  function connect() {
    drop();
    if (document.hidden || life.signal.aborted) return;
    source = new EventSource(url);
    source.addEventListener("error", fail);
    for (const [name, handle] of Object.entries({ beat() {}, ...on })) {
      source.addEventListener(name, (event) => {
        if (name !== "refused") failures = 0;
        after(SILENCE_MS, fail);
        handle(JSON.parse(event.data));
      });
    }
    after(FIRST_WORD_MS, fail);
  }

  function renew() {
    connect();
    lost(false);
  }

  const { signal } = life;
  document.addEventListener("visibilitychange", renew, { signal });
  window.addEventListener("online", renew, { signal });
  window.addEventListener("offline", fail, { signal });
  connect();
  return {
    renew,
    close() {
      life.abort();
      drop();
    },
  };
}
