import { spawn } from "node:child_process";

const HOOK_TIMEOUT_MS = 3000;
const MAX_QUEUED = 256;
const MAX_REPLY_CHARS = 200000;
const insideTab = Boolean(process.env.ROOST_AGENT_HOOK);

// The daemon knows a reply that was cut by this last line.
const CUT_MARK = "[roostd: the rest of this reply was cut]";
const bounded = (reply) =>
  reply.length > MAX_REPLY_CHARS ? `${reply.slice(0, MAX_REPLY_CHARS)}\n${CUT_MARK}` : reply;

let queue = Promise.resolve();
let queued = 0;

// One hook runs at a time, so that events arrive in order. Nothing here can fail the agent.
function forward(agent, payload) {
  if (queued >= MAX_QUEUED) return queue;
  queued += 1;
  const run = (done) => {
    const hook = spawn(process.env.ROOST_AGENT_HOOK, ["agent-hook", agent], {
      stdio: ["pipe", "ignore", "ignore"],
      timeout: HOOK_TIMEOUT_MS,
    });
    hook.on("error", done).on("close", done);
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload));
  };
  queue = queue.then(() => new Promise(run)).catch(() => {}).then(() => { queued -= 1; });
  return queue;
}
