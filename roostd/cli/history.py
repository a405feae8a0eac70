"""`roost search`, `resume` and `forget`."""

import shlex
import time

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.text import one_line
from roost_protocol.times import ago
from roostd.cli.driving import find
from roostd.cli.verbs import MAX_CELL_CHARS, Invocation, option, switch, usage_error, verb

NO_MATCH, ONLY_OFFERED = 1, 3


@verb(
    "search",
    option("text", nargs="+", metavar="TEXT", help="words that a reply must all have"),
    option("--limit", type=int, default=20, help="how many of the newest to show (20; up to 200)"),
)
def search(run: Invocation) -> int:
    """Find replies of live and closed agents, on every host. Exit 1 if there are none."""
    # Bytes that are not UTF-8 cannot go on the wire.
    text = " ".join(run.args.text).encode(errors="replace").decode()
    found = run.wait("replies.search", text=text, all_hosts=not run.host, limit=run.args.limit)
    for match in found["results"]:
        _add_commands(match, run.host or LOCAL)
    run.show(found, "\n\n".join(map(_describe, found["results"])))
    for warning in found.get("warnings", ()):
        run.warn(warning)
    if found.get("more") and not run.json:
        run.warn("older replies match too: add a word, or raise --limit")
    if not found["results"] and not run.json:
        run.warn("no reply has all those words")
    return 0 if found["results"] else NO_MATCH


def _add_commands(match: Json, host: str) -> None:
    for name in {"ref", "agent"} & match.keys():
        match[name] = str(Ref(host, match[name]))
    match["read"] = shlex.join(["roost", "read", match["ref"], "--turn", str(match["turn"])])
    if match.get("resumable") and "agent" in match:
        session = [f"--session={match['session_id']}"] if match.get("earlier_session") else []
        match["resume"] = shlex.join(["roost", "resume", match["agent"], *session])


def _describe(match: Json) -> str:
    names = (one_line(match.get(it, ""), MAX_CELL_CHARS) for it in ("title", "source"))
    when, state = f"{ago(time.time() - match['at'])} ago", "live" if match.get("live") else "closed"
    heading = "  ".join(filter(None, (*names, when, state)))
    return "\n  ".join(filter(None, (heading, *map(match.get, ("snippet", "read", "resume")))))


@verb(
    "resume",
    option("ref", metavar="REF", help="an agent such as @12, or a tab, which may have closed"),
    option("--session", default="", metavar="ID", help="an earlier session of that agent"),
)
def resume(run: Invocation) -> int:
    """Reopen an ended agent's session, and print its tab. Exit 3 if it could only be offered."""
    ref = Ref.parse(find(run, run.args.ref))
    result = run.wait("agent.resume", tab_id=str(ref), session_id=run.args.session)
    tab = str(Ref((run.host or LOCAL) if ref.is_local else ref.host, result["tab_id"]))
    run.show(result | {"ref": tab}, tab)
    if not (offer := result.get("offer")):
        return 0
    if not run.json:
        missing = "".join(f"  - {it}\n" for it in offer["missing"])
        run.warn(
            f"nothing was started. Cannot repeat:\n{missing}"
            f"Add what this command lacks, and run it in tab {tab}:\n  {offer['command']}"
        )
    return ONLY_OFFERED


@verb(
    "forget",
    option("ref", nargs="?", metavar="REF", help="an agent such as @12, or a tab for all of its"),
    switch("--all", help="every agent of this machine, or of --host"),
)
def forget(run: Invocation) -> None:
    """Erase agents' stored replies for good. An agent that has ended can no longer be resumed."""
    if run.args.all == bool(run.args.ref):
        raise usage_error("name an agent or a tab, or else give --all")
    which: Json = {"everything": True} if run.args.all else {"tab_id": find(run, run.args.ref)}
    gone = run.wait("replies.forget", **which)
    turns, agents = (
        f"{gone[it]} {it[: -1 if gone[it] == 1 else None]}" for it in ("turns", "agents")
    )
    run.show(gone, f"Forgot {turns} of {agents}.")
    if run.args.all and not run.host:
        for label in (host["label"] for host in run.call("host.list")["hosts"]):
            run.warn(f"{label} keeps its own: `roost --host {shlex.quote(label)} forget --all`")
