// Reports oh-my-pi's status to the roostd tab that it runs in. Elsewhere it does nothing.

export default function (omp) {
  // With PI_CODING_AGENT_DIR set, pi loads the same extensions.
  if (!insideTab || process.title !== "omp") return;
  let identity;
  let last = {};
  let working = false;

  const send = (type, fields = {}) => forward("omp", { type, ...identity, ...fields });
  // Subagents load us too and fire the same events, but have no UI.
  const on = (name, handle) =>
    omp.on(name, async (event, context) => {
      if (!context.hasUI) return;
      identity = {
        session_id: context.sessionManager.getSessionId(),
        session_file: context.sessionManager.getSessionFile(),
        cwd: context.cwd,
        argv: process.argv.slice(1).map((word) => word.slice(0, 1000)),
        model: context.model?.id,
      };
      await handle(event);
    });

  function settle({ stopReason, errorMessage, content }) {
    if (!working) return;
    working = false;
    const parts = Array.isArray(content) ? content : [];
    const reply = parts.filter((part) => part.type === "text").map((part) => part.text).join("");
    send("agent_settled", { stopReason, errorMessage, reply: bounded(reply) });
  }

  for (const name of ["session_start", "session_switch", "session_branch"]) {
    on(name, () => {
      working = false;
      send("session_start");
    });
  }
  on("session_shutdown", () => send("session_shutdown"));
  on("agent_start", () => {
    working = true;
    send("agent_start");
  });
  on("agent_end", ({ messages, willContinue }) => {
    last = messages.findLast((message) => message.role === "assistant") ?? {};
    // It will go on by itself after a retry's wait, a compaction or a background job.
    if (!willContinue) settle(last);
    else if (working) send("agent_paused");
  });
  // Esc in a retry's wait brings no agent_end.
  on("auto_retry_end", ({ success, finalError }) => {
    const stopReason = /cancelled/i.test(finalError ?? "") ? "aborted" : "error";
    if (!success) settle({ stopReason, errorMessage: last.errorMessage ?? finalError });
  });
  on("tool_approval_requested", ({ toolName }) => {
    send("ui_prompt_start", { title: `Allow tool: ${toolName}` });
  });
  on("tool_approval_resolved", () => void send("ui_prompt_end"));
  on("tool_result", ({ toolName, input, isError }) => {
    const edited = !isError && (toolName === "write" || toolName === "edit");
    if (edited) send("tool_result", { toolName, toolArgs: { path: input?.path } });
  });
}
