// The service worker: it shows pushes, and keeps the page's files so that the app opens offline.
//
// The server puts `SHELL`, {version, paths}, before this text. So an upgrade that changes any file
// changes the worker, which fetches the whole new set before it replaces the old one.

const CACHE = `shell-${SHELL.version}`;

self.addEventListener("install", (event) => event.waitUntil(keepShell()));
self.addEventListener("activate", (event) => event.waitUntil(takeOver()));
self.addEventListener("push", (event) => event.waitUntil(show(event.data)));
self.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew(event)));

self.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const isOurs = event.request.method === "GET" && origin === self.location.origin;
  if (isOurs && SHELL.paths.includes(pathname)) event.respondWith(kept(pathname, event.request));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openApp(event.notification.data?.hash ?? "#/"));
});

async function keepShell() {
  const cache = await caches.open(CACHE);
  await cache.addAll(SHELL.paths.map((path) => new Request(path, { cache: "no-cache" })));
  await self.skipWaiting();
}

async function takeOver() {
  const old = (await caches.keys()).filter((name) => name.startsWith("shell-") && name !== CACHE);
  await Promise.all(old.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function kept(path, request) {
  const found = await caches.match(path, { cacheName: CACHE, ignoreVary: true }).catch(() => null);
  return found ?? fetch(request);
}

// Safari ends a subscription whose pushes show nothing, so even one that cannot be read is shown.
function show(data) {
  const push = read(data);
  return self.registration.showNotification(push.title || "An agent needs you", {
    body: push.body ?? "",
    tag: push.tag ?? "",
    icon: "/static/icons/icon-192.png",
    badge: "/static/icons/badge-96.png",
    data: { hash: push.item_id ? `#/item/${encodeURIComponent(push.item_id)}` : "#/" },
  });
}

function read(data) {
  try {
    return data.json() ?? {};
  } catch {
    return {};
  }
}

async function openApp(hash) {
  // The one that was used last comes first.
  const [open] = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!open) return self.clients.openWindow(`/${hash}`);
  open.postMessage({ hash });
  return open.focus().catch(() => self.clients.openWindow(`/${hash}`));
}

// The browser has replaced the subscription by itself.
async function renew({ oldSubscription, newSubscription }) {
  const state = await (await fetch("/api/push")).json();
  if (!(state.subscribed || (oldSubscription && state.key))) return;
  const options = { userVisibleOnly: true, applicationServerKey: state.key };
  const subscription = newSubscription ?? (await self.registration.pushManager.subscribe(options));
  const { endpoint, keys } = subscription.toJSON();
  await fetch("/api/push/subscribe", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ endpoint, keys }),
  });
}
