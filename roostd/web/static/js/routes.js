// The page's addresses, which are hashes.

export const itemLink = (id) => `#/item/${encodeURIComponent(id)}`;
export const agentLink = (ref, tab) => `#/agent/${encodeURIComponent(ref)}${tab ? `/${tab}` : ""}`;

export function currentRoute() {
  try {
    const [name, id, tab] = location.hash.slice(2).split("/").map(decodeURIComponent);
    return { name, id, tab };
  } catch {
    return { name: "" };
  }
}

// Back then skips the screen that is being left.
export function replaceRoute(link) {
  location.replace(link);
}
