// Keeps one GET's result current: only the newest request counts, and a failed one is asked again
// when the link returns.

import { get } from "../api.js";
import { el, fill } from "../dom.js";
import { isLive, watch } from "../fleet.js";
import { loading, trouble } from "./frame.js";

// `want()` gives {query, version}, or null while there is nothing to ask. The node shows the wait
// or the failure, and `show(result)` the rest.
export function loader(signal, path, want, show) {
  const node = el("div.loader", {}, loading());
  let asked = null;
  let newest = 0;
  let failed = false;
  let wasLive = isLive();

  async function load() {
    const wanted = want();
    if (!wanted) return fill(node);
    const mine = ++newest;
    const isCurrent = () => mine === newest && !signal.aborted;
    asked = JSON.stringify(wanted);
    failed = false;
    let result;
    try {
      result = await get(path, wanted.query);
    } catch (error) {
      if (!isCurrent()) return;
      failed = true;
      return fill(node, want() && trouble(error, load));
    }
    if (!isCurrent()) return;
    fill(node);
    show(result);
  }

  function check() {
    const isBack = isLive() && !wasLive;
    wasLive = isLive();
    if (JSON.stringify(want()) !== asked || (failed && isBack) || !want()) load();
  }

  watch(signal, check);
  return { node, load };
}
