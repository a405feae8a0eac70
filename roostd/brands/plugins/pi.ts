// Reports pi's status to the roostd tab that it runs in. Elsewhere it does nothing.

// Before 0.80.4 pi never says that it has stopped retrying. It waits 2, 4 and 8 s between tries.
const RETRYABLE = /overloaded|rate.?limit|too many|\b(429|5\d\d)\b|unavailable|server.?error|connect|network|fetch failed|timed? ?out|terminated/i;
const MAX_RETRIES = 3;
const SETTLE_MS = 100;

export default function (pi) {
  // With PI_CODING_AGENT_DIR set, oh-my-pi loads the same extensions.
  if (!insideTab || process.title === "omp") return;
  let identity;
  let last = {};
  let failures = 0;
  let dialogs = 0;
  let working = false;
  let saysWhenSettled = false;
  let fallback;

  const send = (type, fields = {}) => forward("pi", { type, ...identity, ...fields });
  // Subagents are `pi -p` children with our environment, and have no UI.
  const on = (name, handle) =>
    pi.on(name, async (event, context) => {
      if (!context.hasUI) return;
      identity = {
        session_id: context.sessionManager.getSessionId(),
        session_file: context.sessionManager.getSessionFile(),
        cwd: context.cwd,
        // pi overwrites its command line with a title. A prompt there can be of any length.
        argv: process.argv.slice(1).map((word) => word.slice(0, 1000)),
        model: context.model?.id,
      };
      await handle(event);
    });

  function settle() {
    clearTimeout(fallback);
    if (!working) return;
    [working, failures, dialogs] = [false, 0, 0];
    const parts = Array.isArray(last.content) ? last.content : [];
    const reply = parts.filter((part) => part.type === "text").map((part) => part.text).join("");
    const { stopReason, errorMessage } = last;
    send("agent_settled", { stopReason, errorMessage, reply: bounded(reply) });
  }

  // pi drops a prompt until this has returned, and the hook says that it can take one.
  on("session_start", () => void send("session_start"));
  on("session_shutdown", () => {
    settle();
    return send("session_shutdown");
  });
  on("agent_start", () => {
    clearTimeout(fallback);
    [working, last] = [true, {}];
    send("agent_start");
  });
  on("message_end", ({ message }) => {
    if (message?.role === "assistant") last = message;
  });
  on("tool_result", ({ toolName, input, isError }) => {
    const edited = !isError && (toolName === "write" || toolName === "edit");
    if (edited) send("tool_result", { toolName, toolArgs: { path: input?.path } });
  });
  on("agent_end", () => {
    if (saysWhenSettled) return;
    const retries = last.stopReason === "error" && RETRYABLE.test(last.errorMessage ?? "");
    failures += retries ? 1 : 0;
    const backoff = retries && failures <= MAX_RETRIES ? 1000 * 2 ** failures + 1000 : 0;
    fallback = setTimeout(settle, SETTLE_MS + backoff);
  });
  on("agent_settled", () => {
    saysWhenSettled = true;
    settle();
  });
  on("ui_prompt_start", ({ kind, title }) => {
    if (working && kind !== "custom" && ++dialogs === 1) send("ui_prompt_start", { title });
  });
  on("ui_prompt_end", ({ kind }) => {
    if (dialogs && kind !== "custom" && --dialogs === 0) send("ui_prompt_end");
  });
}
