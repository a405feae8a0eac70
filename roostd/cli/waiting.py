"""`roostctl wait` and `roostctl tab prompt`, which wait on a tab's state rather than on a turn."""

import json
import select
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from roost_protocol import RoostError
from roost_protocol.client import Json, hand_over
from roost_protocol.framing import LineSplitter
from roost_protocol.mirror import Mirror, ref_of
from roost_protocol.ref import Ref
from roostd.cli import driving
from roostd.cli.refs import TAB, chosen_tab, fleet_of
from roostd.cli.verbs import Invocation, option, seconds, switch, usage_error, verb

READ_BYTES = 64 * 1024
STATES = ("none", "running", "needs_input", "idle")
NO_TIMEOUT = switch("--no-timeout", help="wait for ever")


def wait_until(
    run: Invocation,
    ref: str,
    deadline: float | None,
    interval: float | None,
    met: Callable[[set[str]], bool],
) -> int:
    """Return the milliseconds until `met(states)`: the states that the tab has just been in.

    It looks whenever the tab has an event, and each `interval`. A closed tab is in no state.
    While the tab's host is away nothing is known of it, so the wait goes on.
    """
    began, tab = time.monotonic(), Ref.parse(ref)
    host, reached = driving.host_of(run, ref), False
    run.stops.follow(host)
    while True:
        try:
            with run.connect() as client:
                reached = True
                client.subscribe(all_hosts=not tab.is_local or None)
                stream, unread = hand_over(client)
                splitter, mirror = LineSplitter(), Mirror(fleet_of(run))
                while True:
                    now = _states(mirror, tab, _events(splitter.feed(unread)))
                    if mirror.outdated:
                        mirror = Mirror(fleet_of(run))
                        now = _states(mirror, tab, [])
                    if now is not None and met(now):
                        return round((time.monotonic() - began) * 1000)
                    if now is None:
                        run.stops.check(host)
                    left = None if deadline is None else deadline - time.monotonic()
                    if left is not None and left <= 0:
                        why = ": its host is not connected" if now is None else ""
                        late = f"tab {ref} is not there after {run.args.timeout:g} s{why}"
                        raise RoostError("timeout", late)
                    look = driving.RETRY_SECONDS if now is None else interval
                    pause = min((s for s in (left, look) if s is not None), default=None)
                    ready = select.select([stream], [], [], pause)[0]
                    if not (unread := _receive(stream) if ready else b"") and ready:
                        raise RoostError("connection", "the event stream ended")
        except RoostError as error:
            # A daemon or a host that is away from the start is an error.
            if error.code not in (driving.AWAY if reached else ("connection", "shutting-down")):
                raise
            run.close()
            driving.pause(run, host, deadline, error)


def _receive(stream: socket.socket) -> bytes:
    try:
        return stream.recv(READ_BYTES)
    except OSError:  # A daemon that is killed may reset the connection.
        return b""


def _events(lines: list[bytes | None]) -> Iterator[Json]:
    for line in lines:
        with suppress(ValueError):
            batch = json.loads(line or b"{}")
            yield from (batch | event for event in batch.get("events", []))


def _states(mirror: Mirror, tab: Ref, events: Iterable[Json]) -> set[str] | None:
    """Apply the events. None while the tab's host is not connected."""
    passed = []
    for event in events:
        mirror.apply(event, time.time())
        if event["event"] == "tab.state_changed":
            passed.append((ref_of(event), event["data"]["state"]))
    for machine in mirror.machines.values():
        if tab.host == machine.id or tab.host.casefold() == machine.label.casefold():
            break
    else:
        raise RoostError("not-found", f"there is no host {tab.host!r}; see `roost host list`")
    ref = str(Ref(machine.label, tab.name))
    if machine.trouble or ref not in mirror.tabs:
        return None if machine.trouble else set()
    return {mirror.tabs[ref]["state"], *(state for whose, state in passed if whose == ref)}


@verb(
    "wait",
    TAB,
    option("--state", choices=STATES),
    option("--text", help="on the screen"),
    switch("--gone", help="the tab has closed"),
    option("--timeout", type=seconds, default=5, help="seconds (5); 0 looks once"),
    NO_TIMEOUT,
    option("--interval-ms", type=seconds, default=100, help="between looks at the screen (100)"),
)
def wait(run: Invocation) -> None:
    """Wait for a tab's state, its text, or its end. It exits 4 at the timeout."""
    args = run.args
    if args.gone == bool(args.state or args.text):
        raise usage_error("give --state, --text or both, or else --gone")
    deadline = run.limit(None if args.no_timeout else args.timeout)
    ref = chosen_tab(run, or_active=True)

    def met(states: set[str]) -> bool:
        if args.gone:
            return not states
        screen = run.call("tab.dump", tab_id=ref)["rows_text"] if args.text or not states else []
        return args.state in (None, *states) and (args.text or "") in "\n".join(screen)

    interval = max(args.interval_ms, 1) / 1000 if args.text else None
    after_ms = wait_until(run, ref, deadline, interval, met)
    satisfied = {"state": args.state, "text": args.text, "gone": args.gone}
    run.show({"tab_id": ref, "satisfied": satisfied, "after_ms": after_ms})


@verb(
    "tab prompt",
    TAB,
    option("text", help="the prompt, or - for standard input"),
    option("--until", action="append", choices=STATES, help="default: idle or needs_input"),
    option("--activity-timeout", type=seconds, default=5, help="for the turn to begin (5)"),
    option("--timeout", type=seconds, help="in all"),
    NO_TIMEOUT,
    switch("--force", help="type it whatever is on the screen"),
)
def prompt(run: Invocation) -> None:
    """Give an agent a prompt, as `roost send` does, and wait until it is idle or needs input."""
    args = run.args
    if args.no_timeout == (args.timeout is not None):
        raise usage_error("give one of --timeout and --no-timeout")
    text = driving.text_of(args.text)
    deadline = run.limit(args.timeout)
    ref, wanted, reached = chosen_tab(run), set(args.until or ("idle", "needs_input")), set()
    turn = driving.deliver(
        run, ref, text, deadline, force=args.force, start_seconds=args.activity_timeout
    )

    def met(states: set[str]) -> bool:
        if not states:
            raise RoostError("not-found", f"tab {ref} has closed")
        reached.update(states & wanted)
        return bool(reached)

    if not turn and not args.until:  # A command leaves the tab in whatever state it had.
        wanted.update(STATES)
    after_ms = wait_until(run, ref, deadline, None, met)
    run.show({"tab_id": ref, "turn": turn, "state": min(reached), "after_ms": after_ms})
