// Reports OpenCode 1.x's status to the roostd tab that it runs in. Elsewhere it does nothing.
import { createHash, timingSafeEqual } from "node:crypto";

const FORWARDED = new Set([
  "session.created", "session.idle", "session.error", "permission.asked", "permission.replied",
  "question.asked", "question.replied", "question.rejected",
]);
const EDITING_TOOLS = new Set(["write", "edit", "multiedit", "patch", "apply_patch"]);
const ABOUT = ["command", "filepath", "diff", "url"];
const MAX_SUBAGENTS = 1000;
// OpenCode may load this both from its config and from the tab's environment.
const loaded = (globalThis[Symbol.for("roostd.opencode")] ??= new Set());

function authorised(request) {
  const password = process.env.OPENCODE_SERVER_PASSWORD;
  if (!password) return true;
  const user = process.env.OPENCODE_SERVER_USERNAME || "opencode";
  const digest = (text) => createHash("sha256").update(text).digest();
  const expected = `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
  return timingSafeEqual(digest(request.headers.get("authorization") ?? ""), digest(expected));
}

// A bare TUI has no socket, and its client calls the server in-process. On request we listen for it.
function findServer({ client, serverUrl }) {
  const config = client?._client?.getConfig?.();
  if (!config) return {};
  if (!config.fetch) return { url: serverUrl?.origin };
  const wanted = process.env.ROOST_OPENCODE_SERVER === "1";
  if (!wanted || process.env.ROOST_OPENCODE_NO_SERVER === "1" || !globalThis.Bun) return {};
  const refuse = (status) =>
    new Response(null, { status, headers: { "www-authenticate": 'Basic realm="opencode"' } });
  const listener = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch(request) {
      // A web page can reach loopback too, under a name of its own.
      const local = /^(127\.0\.0\.1|localhost):\d+$/.test(request.headers.get("host") ?? "");
      if (!local || request.headers.has("origin")) return refuse(403);
      return authorised(request) ? config.fetch(request) : refuse(401);
    },
  });
  listener.unref();
  return { url: `http://127.0.0.1:${listener.port}`, listener };
}

export const Roostd = async (input) => {
  if (!insideTab || loaded.has(input.directory)) return {};
  loaded.add(input.directory);
  let server = {};
  try {
    server = findServer(input);
  } catch (error) {
    const body = { service: "roostd", level: "warn", message: `no server_url: ${error}` };
    input.client?.app?.log({ body })?.catch(() => {});
  }
  const parents = new Map();
  let current = "";
  const retrying = new Set();
  let turn = { message: "", reply: "", rejected: "" };

  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id);
  const send = (type, properties, tool = {}) => {
    const root = rootOf(properties.sessionID ?? properties.info?.id ?? current);
    const reply = type === "session.idle" ? bounded(turn.reply) : "";
    const roost = { root, rejected: turn.rejected, server_url: server.url, cwd: input.directory, reply };
    return forward("opencode", { type, ...tool, properties, roost });
  };

  function track(type, { info, part, reply, sessionID }) {
    if (type.startsWith("session.") && info?.parentID && info.parentID !== info.id) {
      parents.set(info.id, info.parentID);
      if (parents.size > MAX_SUBAGENTS) parents.delete(parents.keys().next().value);
    } else if (type === "session.created") {
      current = info?.id ?? sessionID;
    } else if (type === "message.updated" && info?.role === "assistant") {
      if (info.sessionID === current && info.id !== turn.message) {
        turn = { message: info.id, reply: "", rejected: "" };
      }
    } else if (type === "message.part.updated" && part?.messageID === turn.message) {
      if (part.type === "text" && !part.synthetic) turn.reply = part.text ?? "";
    } else if (type === "question.rejected" || (type === "permission.replied" && reply === "reject")) {
      turn.rejected = "yes";
    }
  }

  return {
    async "chat.message"({ sessionID, agent, model }) {
      if (parents.has(sessionID)) return;
      current = sessionID;
      turn = { message: "", reply: "", rejected: "" };
      send("chat.message", { sessionID, agent, model });
    },
    // Only the names of the files are sent. A subagent's edits count as its session's.
    async "tool.execute.after"({ tool, sessionID, args }) {
      if (!EDITING_TOOLS.has(tool)) return;
      const patchText = String(args?.patchText ?? "").match(/^\*\*\* .*/gm)?.join("\n");
      const toolArgs = { filePath: args?.filePath, patchText };
      send("tool.execute.after", { sessionID: rootOf(sessionID) }, { toolName: tool, toolArgs });
    },
    async event({ event: { type, properties = {} } }) {
      track(type, properties);
      // A retry may be at a usage limit. Only it and the attempt after it are news.
      if (type === "session.status") {
        const { sessionID, status } = properties;
        if (status?.type === "retry") retrying.add(sessionID);
        if (status?.type === "retry" || retrying.delete(sessionID)) send(type, properties);
      }
      if (!FORWARDED.has(type)) return;
      // Only what says what a dialog is about: the rest can hold whole files.
      const about = ABOUT.map((key) => [key, properties.metadata?.[key]]);
      const texts = about.filter(([, value]) => typeof value === "string");
      const metadata = Object.fromEntries(texts.map(([key, value]) => [key, bounded(value)]));
      send(type, { ...properties, metadata });
    },
    async dispose() {
      loaded.delete(input.directory);
      server.listener?.stop(true);
      if (current) await send("dispose", {});
    },
  };
};
