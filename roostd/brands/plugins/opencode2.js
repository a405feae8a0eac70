// Reports OpenCode 2's status to the roostd tab that it runs in. Elsewhere it does nothing.
//
// Every terminal hears every chat, so only the one on screen is reported. Switching chats emits
// no event, and a dialog can vanish without one, so both are also checked each second.
const LOOK_MS = 1000;
const ENDINGS = ["succeeded", "interrupted", "failed"].map((end) => `session.execution.${end}`);

export default {
  id: "roostd",
  setup(context) {
    if (!insideTab) return () => {};
    let shown = "";
    let reply = "";
    let asking = false;
    const running = new Set();

    const send = (type, properties = {}) =>
      forward("opencode", {
        type,
        properties: { ...properties, sessionID: shown },
        roost: { cwd: process.cwd(), reply: bounded(reply) },
      });

    function followScreen() {
      const route = context.ui.router.current();
      if (route?.type !== "session" || route.sessionID === shown) return;
      [shown, reply, asking] = [route.sessionID, "", false];
      send("session.selected");
      if (running.has(shown)) send("session.execution.started");
    }

    function followDialogs() {
      if (!running.has(shown)) return;
      const sessions = context.data.session;
      const [dialog] = [shown, ...sessions.family(shown)].flatMap((id) => sessions.permission.list(id) ?? []);
      if (Boolean(dialog) === asking) return;
      asking = !asking;
      if (dialog) send("permission.asked", { permission: dialog.action ?? dialog.permission ?? "a tool" });
      else send("permission.replied");
    }

    function look() {
      try {
        followScreen();
        followDialogs();
      } catch {
        // A change in OpenCode's plugin interface must not break its UI.
      }
    }

    const stopListening = context.data.listen(({ name, details }) => {
      const data = details?.data ?? {};
      look();
      if (name === "session.execution.started") running.add(data.sessionID);
      if (ENDINGS.includes(name)) running.delete(data.sessionID);
      if (name.startsWith("permission.")) setTimeout(look, 20);
      if (data.sessionID !== shown) return;
      if (name === "session.execution.started") [reply, asking] = ["", false];
      if (name === "session.text.ended") reply = data.text ?? "";
      if (name.startsWith("session.execution.")) send(name, { error: data.error });
    });
    const timer = setInterval(look, LOOK_MS);

    return () => {
      clearInterval(timer);
      stopListening?.();
      return shown ? send("dispose") : undefined;
    };
  },
};
