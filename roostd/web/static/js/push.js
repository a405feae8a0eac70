// The page's side of the service worker: upgrades, taps on a push, and turning pushes on and off.

import { get, post } from "./api.js";

const WORKER_WAIT_MS = 20_000;
const workers = navigator.serviceWorker;

export async function registerWorker() {
  if (!workers) return;
  workers.addEventListener("message", ({ data }) => {
    if (data?.hash?.startsWith("#/")) location.hash = data.hash;
  });
  let hadWorker = Boolean(workers.controller);
  workers.addEventListener("controllerchange", () => {
    if (hadWorker) reloadWhenFree();
    hadWorker = true;
  });
  // An installed app can stay open for weeks, and the browser looks for upgrades only at a load.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) refreshWorker();
  });
  await refreshWorker();
}

export async function pushState() {
  if (!isSecureContext) return "needs-https";
  if (!(workers && "PushManager" in window && "Notification" in window)) {
    // Only iOS has `standalone`, and there only an app on the Home Screen gets pushes.
    const mustInstall = navigator.standalone === false && navigator.maxTouchPoints > 0;
    return mustInstall ? "needs-install" : "unsupported";
  }
  if (Notification.permission === "denied") return "blocked";
  const subscription = await currentSubscription();
  return subscription && (await get("/api/push")).subscribed ? "on" : "off";
}

// Call it straight from a tap: Safari asks for permission at no other time.
export async function turnPushOn() {
  if ((await Notification.requestPermission()) !== "granted") {
    throw refusal("blocked", "Notifications are not allowed. Allow them in this device's settings.");
  }
  const { key } = await get("/api/push");
  const { pushManager } = await activeWorker();
  // One that is left over may be dead, or bound to another key.
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: key })
    .catch(() => {
      throw refusal(
        "no-push-service",
        "This browser could not reach its push service. Check the network, and that the browser has pushes turned on.",
      );
    });
  const { endpoint, keys } = subscription.toJSON();
  await post("/api/push/subscribe", { endpoint, keys });
}

export async function turnPushOff() {
  await post("/api/push/unsubscribe", {});
  // The server sends no more, so the browser's own failure here changes nothing.
  await (await currentSubscription())?.unsubscribe().catch(() => {});
}

export async function sendTestPush() {
  await post("/api/push/test", {});
}

async function refreshWorker() {
  try {
    const known = await workers.getRegistration();
    await (known ? known.update() : workers.register("/sw.js"));
  } catch {
    // Offline, or workers are forbidden here. The page works without one.
  }
}

async function currentSubscription() {
  return (await workers?.getRegistration())?.pushManager?.getSubscription();
}

// `ready` never settles if the worker could not be installed.
function activeWorker() {
  refreshWorker();
  const failure = refusal("no-worker", "The app could not be set up for pushes. Reload and try again.");
  const late = new Promise((_, reject) => setTimeout(reject, WORKER_WAIT_MS, failure));
  return Promise.race([workers.ready, late]);
}

// Not from under someone who is typing.
function reloadWhenFree() {
  const reload = () => location.reload();
  if (document.hidden || !document.activeElement?.matches("input, textarea, select")) reload();
  else addEventListener("hashchange", reload, { once: true });
}

function refusal(code, message) {
  return Object.assign(new Error(message), { code });
}
