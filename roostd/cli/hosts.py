"""`host …`, on both commands."""

import getpass
import os
import sys
import time

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.text import plain
from roostd.cli.verbs import Invocation, option, switch, table, usage_error, verb

RESTART_SECONDS, POLL_SECONDS = 60, 0.1
YES = switch("--yes", "-y", help="install roostd there without asking, if it is missing")
WHICH = (option("name", nargs="?", metavar="HOST", help="a label or an id"), option("--id"))


def _which(run: Invocation) -> str:
    if not (name := run.args.name or run.args.id):
        raise usage_error("name a host, by label or id")
    return str(name)


@verb(
    "host add",
    option("words", nargs="*", metavar="LABEL TARGET"),
    option("--label"),
    option("--target", help="host, user@host or ssh://user@host:port"),
    option("--transport", choices=("asyncssh", "openssh"), help="openssh uses the system's ssh"),
    YES,
    switch("--verify", help="connect too, and keep the host only if that works"),
)
def add(run: Invocation) -> None:
    """Save a host. `roost host add` also connects to it."""
    args = run.args
    given = [word for word in (args.label, *args.words, args.target) if word is not None]
    if len(given) != 2:
        raise usage_error("give a label and a target, such as `host add box me@box.example`")
    added = run.call("host.add", label=given[0], target=given[1], transport=args.transport)
    if run.program == "roostctl" and not args.verify:
        run.show(added, added["host"]["id"])
        return
    try:
        log_in(run, added["host"]["id"])
    except RoostError:
        if args.verify:
            run.call("host.remove", id=added["host"]["id"])
        elif not run.json:
            run.warn(f"{given[0]} is saved; `roost host connect {given[0]}` tries again")
        raise


@verb("host connect", *WHICH, YES, switch("--no-wait", help="return at once"))
def connect(run: Invocation) -> None:
    """Connect to a host, start its daemon, and add our agent-hooks list to its own."""
    if run.args.no_wait:
        run.show(run.call("host.connect", id=_which(run), auth_sock=os.getenv("SSH_AUTH_SOCK")))
    else:
        log_in(run, _which(run))


@verb("host update", *WHICH)
def update(run: Invocation) -> None:
    """Install this build on a host, and restart its daemon. Its tabs keep running."""
    run.args.yes = True
    old = _reach(run, name := _which(run), reinstall=True)
    with run.connect_here() as client:
        client.call("host.dial", id=name)
        client.call("session.restart")
    _show_connected(run, _wait_for_new_daemon(run, old))


def _wait_for_new_daemon(run: Invocation, old: Json) -> Json:
    """So that the next command finds the host, and no news is that of the daemon that has gone."""
    deadline = time.monotonic() + RESTART_SECONDS
    while time.monotonic() < deadline:
        host: Json = run.call("host.status", id=old["id"])["hosts"][0]
        if host["state"] == "connected":
            if host["connect"]["session_id"] != old["connect"]["session_id"]:
                return host
        time.sleep(POLL_SECONDS)
    raise RoostError(
        "timeout",
        f"{old['label']} has the new build, but its daemon is not back after {RESTART_SECONDS} s; "
        "`roost host status` says why",
    )


def _answer(run: Invocation, kind: str, text: str) -> str | None:
    if kind == "install" and getattr(run.args, "yes", False):
        return "yes"
    if not sys.stdin.isatty():
        return None
    text = plain(text).rstrip()
    try:
        if kind == "secret":
            return getpass.getpass(f"{text} ")
        print(text, end=" " if kind == "text" else " [y/N] ", file=sys.stderr, flush=True)
        answer = input()
    except EOFError:
        return None
    return answer if kind == "text" else "yes" if answer.strip().lower() in ("y", "yes") else None


def log_in(run: Invocation, name: str) -> None:
    _show_connected(run, _reach(run, name))


def _reach(run: Invocation, name: str, *, reinstall: bool = False) -> Json:
    step = run.call(
        "host.login",
        id=name,
        auth_sock=os.environ.get("SSH_AUTH_SOCK"),
        can_ask=sys.stdin.isatty() or getattr(run.args, "yes", False),
        reinstall=reinstall,
    )
    while "host" not in step:
        if "progress" in step and not run.json:
            print(plain(step["progress"]), file=sys.stderr, flush=True)
        question = step.get("question")
        answer = question and _answer(run, question["kind"], question["text"])
        step = run.wait("host.login_next", answer=answer)
    host: Json = step["host"]
    if host["state"] != "connected":
        reason = host.get("reason", host["state"])
        raise RoostError("host-unavailable", f"{host['label']}: {reason}")
    return host


def _show_connected(run: Invocation, host: Json) -> None:
    lines = [f"{host['label']}: connected, {host['tabs']} tab(s)", *_news(host)]
    run.show({"host": host, "state": host["state"]}, "\n".join(lines))


def _news(host: Json) -> list[str]:
    outcome, label = host.get("agent_hooks", {}), host["label"]
    news = [
        f"{label}: couldn't set up {e['agent']}: {e['error']}" for e in outcome.get("errors", [])
    ]
    if needed_for := host.get("openssh_for"):
        news.append(f"{label}: uses the openssh transport, since asyncssh lacks {needed_for}")
    if unknown := [it["agent"] for it in outcome.get("skipped", []) if it["reason"] == "unknown"]:
        news.append(
            f"{label}: its roostd does not know {', '.join(unknown)}; run `roost host update "
            f"{label}`, or copy your own manifests there"
        )
    if outcome.get("wired"):
        news.append(
            f"{label}: wired hooks for {', '.join(outcome['wired'])}; to undo that, run "
            "`roostctl agent uninstall --all` there"
        )
    return news


@verb("host disconnect", *WHICH)
def disconnect(run: Invocation) -> None:
    """Drop the link to a host. Its tabs run on."""
    run.show(run.call("host.disconnect", id=_which(run)))


@verb("host remove", *WHICH)
def remove(run: Invocation) -> None:
    """Disconnect from a host and forget it. Its tabs run on."""
    run.show(run.call("host.remove", id=_which(run)))


@verb("host list")
def list_hosts(run: Invocation) -> None:
    """List the saved hosts."""
    listed = run.call("host.list")
    rows = [(host["label"], host["target"], host["id"]) for host in listed["hosts"]]
    run.show(listed, table(("LABEL", "TARGET", "ID"), rows))


@verb("host status", *WHICH)
def status(run: Invocation) -> None:
    """Show the link to each host, and why it is down."""
    listed = run.call("host.status", id=run.args.name or run.args.id)
    hosts = listed["hosts"]
    rows = [(h["label"], h["state"], h["tabs"], h["target"], h.get("reason", "")) for h in hosts]
    news = [line for host in hosts for line in _news(host)]
    run.show(listed, "\n".join([table(("LABEL", "STATE", "TABS", "TARGET", "WHY"), rows), *news]))
