"""`roost send`, `wait-done`, `read` and `next-blocked`."""

import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from roost_protocol import Client, RoostError
from roost_protocol.client import Json
from roost_protocol.mirror import Mirror
from roost_protocol.ref import Ref
from roost_protocol.times import reset_of
from roostd.cli.refs import fleet_of, resolve
from roostd.cli.verbs import Failure, Invocation, option, seconds, switch, usage_error, verb

RETRY_SECONDS = 0.25
QUEUE_SECONDS = 300
# After the wait for a free tab: the time to type, and to see the turn begin.
TYPING_SECONDS = 60
LATE_TYPING_SECONDS = 5
AWAY = ("connection", "not-running", "host-unavailable", "shutting-down")
EXIT_OF_REFUSAL = {
    "not-found": 2,
    "no-agent": 2,
    "ambiguous-target": 2,
    "blocked": 3,
    "draft": 3,
    "stalled": 4,
    "queue-timeout": 6,
}
EXIT_OF_OUTCOME = {"done": 0, "failed": 1, "died": 2, "gone": 2, "interrupted": 5}
# With several tabs, the first of these that any has is the exit status.
WORST_FIRST = (2, 1, 5, 0)

TAB = option("tab", metavar="TAB", help="an id, a name, @AGENT or HOST:ID")
TURN = option("--turn", type=int, metavar="N", help="the number that `send` printed")


@contextmanager
def exit_statuses() -> Iterator[None]:
    try:
        yield
    except RoostError as error:
        raise Failure(error.code, error.message, EXIT_OF_REFUSAL.get(error.code, 1)) from None


def time_left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)


def host_of(run: Invocation, ref: str) -> str | None:
    return run.host or (None if (tab := Ref.parse(ref)).is_local else tab.host)


def persist(run: Invocation, deadline: float | None, op: str, /, **params: Any) -> Json:
    """Run an op that is safe to repeat, through restarts of a daemon and losses of a link.

    A daemon that is stopped on purpose ends it.
    """
    host = host_of(run, params["tab_id"]) if "tab_id" in params else run.host
    run.stops.follow(host)
    while True:
        cutoff = deadline and max(deadline, time.monotonic() + RETRY_SECONDS)
        try:
            with Client(run.socket, timeout=None, deadline=cutoff) as client:
                if run.host:
                    client.call("host.dial", id=run.host)
                return client.call(op, **params)
        except RoostError as error:
            if error.code not in AWAY:
                raise
            pause(run, host, deadline, error)


def pause(run: Invocation, host: str | None, deadline: float | None, away: RoostError) -> None:
    """Return when it is time to try a daemon again, or raise the reason not to."""
    late = deadline is not None and time.monotonic() > deadline
    if not late:
        time.sleep(RETRY_SECONDS)
    run.stops.check(host)
    if late:
        raise RoostError("timeout", away.message) from None


def find(run: Invocation, name: str) -> str:
    """Like `resolve`, but a name also finds a tab that has closed, and an agent stays itself."""
    if Ref.parse(name).agent_id:
        return name
    try:
        return resolve(run, name)
    except RoostError as error:
        if error.code != "not-found":
            raise
        if tab_id := run.call("tab.find_closed", name=name).get("tab_id"):
            return str(tab_id)
        for host in [] if run.host else run.call("host.list")["hosts"]:
            with suppress(RoostError), run.connect() as client:
                client.call("host.dial", id=host["id"])
                bare = name.removeprefix(f"{host['label']}:")
                if tab_id := client.call("tab.find_closed", name=bare).get("tab_id"):
                    return str(Ref(host["label"], tab_id))
        raise


def text_of(given: str) -> str:
    try:
        text = (
            sys.stdin.buffer.read().decode("utf-8-sig")
            if given == "-"
            else os.fsencode(given).decode()
        )
    except UnicodeDecodeError:
        raise usage_error("the prompt is not UTF-8") from None
    if not text.strip():
        raise usage_error("the prompt is empty")
    return text.rstrip("\r\n")


def deliver(run: Invocation, ref: str, text: str, deadline: float | None, **params: Any) -> int:
    run.call("tab.turns", tab_id=ref)  # A target that is away from the start is an error.
    queueing = QUEUE_SECONDS if deadline is None else round(time_left(deadline), 1)
    typing = TYPING_SECONDS if deadline is None else LATE_TYPING_SECONDS
    # The token makes it safe to ask again when the answer was lost.
    params |= {"text": text, "queue_seconds": queueing, "token": os.urandom(8).hex()}
    try:
        cutoff = time.monotonic() + queueing + typing
        return int(persist(run, cutoff, "tab.prompt", tab_id=ref, **params)["turn"])
    except RoostError as error:
        if error.code == "timeout":
            raise RoostError(
                "stalled", f"the prompt may have been typed: {error.message}"
            ) from None
        raise


@verb(
    "send",
    TAB,
    option("text", metavar="TEXT", help="the prompt, or - for standard input"),
    switch("--force", help="type it now, whatever is on the screen"),
    switch("--when-idle", help="also wait for a dialog or unsent text to be dealt with"),
    switch("--wait", help="then wait for the turn, and print its reply"),
    option("--timeout", type=seconds, help="in all (default: 300 for the tab to be free)"),
)
def send(run: Invocation) -> int:
    """Give an agent a prompt, and print the number of the turn that it began."""
    args, text = run.args, text_of(run.args.text)
    deadline = run.limit(args.timeout)
    with exit_statuses():
        ref = find(run, args.tab)
        number = deliver(run, ref, text, deadline, force=args.force, when_idle=args.when_idle)
    if not args.wait or not number:  # A command such as /clear begins no turn to wait for.
        run.show({"ref": ref, "turn": number}, "" if args.wait else str(number))
        return 0
    result = await_turn(run, ref, number, deadline)
    if result["outcome"] == "done":
        run.close()  # The daemon may have restarted meanwhile.
        show_reply(run, result)
    else:
        run.show(result)
        run.warn(describe(result))
    return EXIT_OF_OUTCOME[result["outcome"]]


def await_turn(run: Invocation, ref: str, number: int | None, deadline: float | None) -> Json:
    try:
        # The turn is chosen once, so that a later one cannot stand in for it after a gap.
        number = number or persist(run, deadline, "turn.current", tab_id=ref)["turn"]
        turn: Json = persist(run, deadline, "turn.wait", tab_id=ref, turn=number)["turn"]
    except RoostError as error:
        if error.code == "timeout":
            raise RoostError("timeout", f"tab {ref} has not finished") from None
        if error.code not in ("not-found", "no-agent"):
            raise
        turn = {"outcome": "gone", "reason": error.message}
    return {"ref": ref, "turn": number} | turn


def describe(result: Json) -> str:
    turn = f" turn {result['turn']}" if result["turn"] else ""
    if limit := result.get("limit"):
        reset = reset_of(limit, time.time()) or "no reset time"
        return f"{result['ref']}{turn} failed at a usage limit ({reset}): {limit['message']}"
    return f"{result['ref']}{turn} {result['outcome']}" + f": {result.get('reason')}" * (
        "reason" in result
    )


@verb(
    "wait-done",
    option("tabs", nargs="+", metavar="TAB"),
    switch("--any", help="return when the first has ended"),
    TURN,
    option("--timeout", type=seconds, metavar="SECONDS"),
)
def wait_done(run: Invocation) -> int:
    """Wait for each tab's newest turn to end.

    It exits 0 for done, 1 for failed or a timeout, 2 for died or gone, and 5 for interrupted.
    """
    args = run.args
    if args.turn is not None and (args.turn < 1 or len(args.tabs) > 1):
        raise usage_error("--turn takes a number from 1, and one tab")
    deadline = run.limit(args.timeout)
    run.call("identify")
    with exit_statuses():
        refs = list(dict.fromkeys(find(run, name) for name in args.tabs))
    run.stops.follow(run.host)  # Before the threads, so that they share it.
    arrivals: queue.SimpleQueue[Json | RoostError] = queue.SimpleQueue()

    def watch(ref: str) -> None:
        try:
            arrivals.put(await_turn(run, ref, args.turn, deadline))
        except RoostError as error:
            arrivals.put(error)

    for ref in refs:
        threading.Thread(target=watch, args=(ref,), daemon=True).start()
    results = []
    for _ in refs[:1] if args.any else refs:
        if isinstance(result := arrivals.get(), RoostError):
            raise result
        results.append(result)
        if run.json:
            continue
        if result["outcome"] == "done":
            run.show(None, describe(result))
        else:
            run.warn(describe(result))
    run.show({"results": results})
    return min((EXIT_OF_OUTCOME[result["outcome"]] for result in results), key=WORST_FIRST.index)


@verb("read", TAB, TURN)
def read(run: Invocation) -> None:
    """Print the agent's reply in its last finished turn, or failing that the tab's screen."""
    ref, wanted = find(run, run.args.tab), run.args.turn
    turns = run.call("tab.turns", tab_id=ref)["turns"]
    ended = [turn["number"] for turn in turns if "outcome" in turn]
    if wanted is not None and wanted not in ended:
        raise RoostError(
            "not-found", f"turn {wanted} of tab {ref} has not ended, or is no longer kept"
        )
    result: Json = {"ref": ref, "turn": wanted or max(ended, default=None)}
    if result["turn"]:
        with_reply = run.call("tab.turns", tab_id=ref, reply_of=result["turn"])["turns"]
        result |= next(turn for turn in with_reply if turn["number"] == result["turn"])
        is_newest = result["turn"] == turns[-1]["number"]
        if wanted and not is_newest and "reply" not in result:
            raise RoostError(
                "not-found", f"{describe(result)}, with no reply; the screen has moved on"
            )
        if not wanted and not is_newest:
            result["stale"] = True
            run.warn(f"turn {turns[-1]['number']} is still running; this is turn {result['turn']}")
    if "reason" in result:
        run.warn(describe(result))
    show_reply(run, result)


def show_reply(run: Invocation, result: Json) -> None:
    ref, remains = result["ref"], {}
    with suppress(RoostError):  # An older daemon keeps no record of agents.
        remains = run.call("agent.get", tab_id=ref)
    ended = remains.get("agent", {}).get("ended", {})
    status = ended.get("exit_status")
    result |= {"ended": ended, "exit_status": status} if ended else {}
    if "reply" in result:
        if status:
            run.warn(f"the agent in {ref} has since exited with status {status}")
        run.show(result | {"from": "reply"}, result["reply"])
        return
    screen, which = remains.get("screen"), "last screen" if ended else "screen"
    if screen is None:
        screen, which = "\n".join(run.call("tab.dump", tab_id=ref)["rows_text"]).rstrip(), "screen"
    shown = screen if status is None else f"{screen}\n[exited with status {status}]".lstrip("\n")
    if not shown and not run.json:
        raise RoostError("not-found", f"tab {ref} has no reply, and its screen is blank")
    run.warn(f"tab {ref} has no reply on record, so this is its {which}")
    run.show(result | {"from": "screen", "reply": screen}, shown)


@verb("next-blocked")
def next_blocked(run: Invocation) -> None:
    """Print the tab that most needs you, if any does, and move the UI there."""
    blocked = [tab for tab in Mirror(fleet_of(run)).needy() if tab["state"] == "needs_input"]
    if blocked:
        run.call("ui.show", ref=blocked[0]["ref"])
    run.show({"tab": blocked[0] if blocked else None}, blocked[0]["ref"] if blocked else "")
