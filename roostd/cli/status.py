"""`roost why` and `roost state`."""

import time
from contextlib import suppress

from roost_protocol import Client, RoostError
from roost_protocol.limits import OUTLASTS_PROMPT
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.reporter import REPORT_TIMEOUT_SECONDS, current_tab
from roost_protocol.times import ago, reset_of
from roostd.cli.refs import chosen_tab
from roostd.cli.verbs import Invocation, option, table, verb

TURNS_SHOWN = 5
# The lifecycle, and what its alert says.
STATES = {
    "working": ("working", ""),
    "blocked": ("waiting", "Needs your input"),
    "done": ("finished", "Done"),
    "error": ("failed", "Failed"),
    "idle": ("inactive", ""),
}


@verb("why", option("tab", nargs="?", help="an id, a title, @AGENT or HOST:ID (default: this tab)"))
def why(run: Invocation) -> None:
    """Show a tab's state, and the recent signals that led to it."""
    ref, now = chosen_tab(run, or_active=True), time.time()
    story = run.call("tab.why", tab_id=ref)
    since = f" for {ago(now - story['lifecycle_since'])}" if "lifecycle_since" in story else ""
    owner = f"{story['source']} {story.get('session_id', '')}" if "source" in story else "nobody"
    if "agent" in story:
        owner, since = f"{owner}, agent {story['agent']}", f"{since} (by: {story['decided_by']})"
    if "pid" in story:
        owner += f", pid {story['pid']} ({story['presence']})"
    subject = f"agent {ref}" if "@" in ref else f"tab {ref}"
    lines = [
        f"{subject} is {'limited' if 'limit' in story else story['lifecycle']}{since}",
        f"owner: {owner}",
        f"heard through: {', '.join(story['channels']) or 'nothing yet; see `roost doctor`'}",
    ]
    if limit := story.get("limit"):
        reset = reset_of(limit, now) or "no reset time"
        lines.insert(1, f"usage limit ({reset}): {limit['message']}")
    if far := story.get("behind_ssh"):
        host = run.host or Ref.parse(ref).host
        lines += [f"note: {far['problem']}", f"fix: {f'on {host}, ' * (host != LOCAL)}{far['fix']}"]
    signals = [
        (
            time.strftime("%H:%M:%S", time.localtime(s["at"])),
            s["signal"],
            s["said"],
            s["lifecycle"],
            s.get("note", ""),
        )
        for s in story["signals"]
    ]
    turns = [
        (
            turn["number"],
            "limited" if "limit" in turn else turn.get("outcome", "open"),
            ago(turn.get("ended_at", now) - turn["started_at"]),
            turn.get("reason", ""),
        )
        for turn in story["turns"][-TURNS_SHOWN:]
    ]
    if signals:
        lines += ["", table(("AT", "SIGNAL", "SAID", "THEN", "NOTE"), signals)]
    if turns:
        lines += ["", table(("TURN", "OUTCOME", "TOOK", "REASON"), turns)]
    run.show(story, "\n".join(lines))


@verb(
    "state",
    option("state", choices=STATES),
    option("message", nargs="?", help="what the alert says"),
    option("--source", default="script", help="the name to show (default: script)"),
)
def state(run: Invocation) -> None:
    """Report any program's state. Outside a tab it does nothing, so it is safe in any script."""
    lifecycle, body = STATES[run.args.state]
    accepted = False
    if tab := current_tab():
        with suppress(RoostError), Client(tab[0], timeout=REPORT_TIMEOUT_SECONDS) as client:
            accepted = client.call(
                "tab.agent_report",
                tab_id=tab[1],
                source=run.args.source,
                ownership_action="claim",
                lifecycle=lifecycle,
                # Saying the same thing twice alerts once.
                lifecycle_if=[other for other, _ in STATES.values() if other != lifecycle],
                attention="set" if body else "clear",
                title=run.args.source,
                body=run.args.message or body,
                metadata={OUTLASTS_PROMPT: "yes"} if lifecycle in ("finished", "failed") else None,
            )["accepted"]
    run.show({"accepted": accepted})
