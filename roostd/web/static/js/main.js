// Shows the pairing screen or the app, by whether this device is paired.

import { get, onUnpaired } from "./api.js";
import { fill } from "./dom.js";
import { fleet, follow, unfollow } from "./fleet.js";
import { registerWorker } from "./push.js";
import { currentRoute } from "./routes.js";
import { pairScreen } from "./screens/pair.js";
import { openShell } from "./shell.js";
import { forgetOldest, keep, recall } from "./storage.js";
import { fitAboveKeyboard } from "./viewport.js";

const COOKIE_REFUSED = "This browser did not keep the login. Allow cookies here, and use a new code.";

const root = document.getElementById("app");
// Aborted when the app gives way to pairing.
let app = null;

function closeApp() {
  app?.abort();
  app = null;
  unfollow();
}

function showApp(session) {
  closeApp();
  keep("session", session);
  Object.assign(fleet, { device: session.device, version: session.version });
  app = new AbortController();
  follow();
  openShell(root, app.signal, () => {
    history.replaceState(null, "", "#/");
    showPairing({ note: "You have signed out." });
  });
}

function showPairing(options) {
  closeApp();
  keep("session", null);
  document.title = "Pair · roost";
  fill(root, pairScreen({ ...options, paired: () => enter(null, COOKIE_REFUSED) }));
  root.querySelector("h1").focus();
}

// A stored session opens the app at once, also with no network. The server still decides.
async function enter(stored, whyUnpaired) {
  if (stored) showApp(stored);
  try {
    const session = await get("/api/session");
    if (JSON.stringify(session) !== JSON.stringify(stored)) showApp(session);
  } catch (error) {
    if (stored) return;
    showPairing({ note: error.code === "not-paired" ? whyUnpaired : error.message });
  }
}

// The code leaves the address at once, so that no history or bookmark holds it.
function takeCode() {
  const { name, id } = currentRoute();
  if (name !== "pair") return false;
  history.replaceState(null, "", "#/");
  showPairing({ code: id });
  return true;
}

onUnpaired(() => {
  if (app) showPairing({ note: "This device is no longer paired. Your drafts are kept." });
});
window.addEventListener("hashchange", takeCode);
fill(root);
fitAboveKeyboard();
forgetOldest();
if (!takeCode()) enter(recall("session"));
registerWorker();
