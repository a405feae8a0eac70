// Requests to the server. Each failure is an Error with a `code` and a message in plain words.

const REQUEST_MS = 30_000;
const UPLOAD_MS = 180_000;

export const NO_ANSWER = "no-answer";

let whenUnpaired = () => {};

export function onUnpaired(listener) {
  whenUnpaired = listener;
}

// Unless it is `definite`, the server may have done what was asked.
export function failure(code, message, definite = true) {
  return Object.assign(new Error(message), { code, definite });
}

async function request(path, options, patience = REQUEST_MS) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), patience);
  let response;
  let value;
  try {
    response = await fetch(path, { ...options, cache: "no-store", signal: abort.signal });
    value = await response.json();
  } catch {
    if (response?.status === 413) {
      throw failure("too-large", "That is too large for the proxy in front of roost.");
    }
    throw failure(NO_ANSWER, "roost did not answer. Check your connection.", false);
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return value;
  if (response.status === 401 && path !== "/api/pair") whenUnpaired();
  const { code = "failed", message = "roost could not do that." } = value?.error ?? {};
  throw failure(code, message, response.status < 500);
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function get(path, query) {
  return request(address(path, query), {});
}

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export function upload(path, query, blob) {
  const options = { method: "POST", headers: { "Content-Type": blob.type }, body: blob };
  return request(address(path, query), options, UPLOAD_MS);
}

// Not randomUUID, which a page on plain HTTP lacks.
export function newToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
