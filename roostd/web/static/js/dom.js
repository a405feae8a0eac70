// Building elements. Strings only ever become text nodes.

// `el("a.row.quiet", {href, onclick}, ...children)`. Empty attributes and children are left out.
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else setAttribute(node, key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function setAttribute(node, key, value) {
  if (value === false || value === null || value === undefined) node.removeAttribute(key);
  else node.setAttribute(key, value === true && !key.startsWith("aria-") ? "" : value);
}

// Writing the same text again would drop a selection, and make a screen reader repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
}

const drawnFrom = new WeakMap();

// Fill the node from `draw()`, unless it was last drawn from an equal value.
export function redraw(node, value, draw) {
  const stamp = JSON.stringify(value ?? null);
  if (drawnFrom.get(node) === stamp) return false;
  drawnFrom.set(node, stamp);
  fill(node, draw());
  return true;
}

// Make these the parent's children. The one with the focus is never moved, which would blur it.
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  const pivot = nodes.findIndex((node) => node.contains(document.activeElement));
  if (pivot < 0) {
    let next = parent.firstElementChild;
    for (const node of nodes) {
      if (node === next) next = node.nextElementSibling;
      else parent.insertBefore(node, next);
    }
    return;
  }
  for (let at = pivot - 1; at >= 0; at--) {
    if (nodes[at].nextElementSibling !== nodes[at + 1]) nodes[at + 1].before(nodes[at]);
  }
  for (let at = pivot + 1; at < nodes.length; at++) {
    if (nodes[at].previousElementSibling !== nodes[at - 1]) nodes[at - 1].after(nodes[at]);
  }
}

export function button(classes, onclick, ...children) {
  return el(`button${classes}`, { type: "button", onclick }, ...children);
}
