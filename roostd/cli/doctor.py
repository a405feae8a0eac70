"""`doctor`, on both commands. It changes nothing, and does not start the daemon."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import ValidationError, convert

from roost_protocol import Client, NotRunning, RoostError, paths
from roost_protocol.client import Json
from roost_protocol.shapes import Check
from roostd import __version__, settings
from roostd.cli import doctor_report
from roostd.cli.refs import resolve
from roostd.cli.verbs import Invocation, option, switch, verb
from roostd.system import config, launch
from roostd.ui import preferences
from roostd.web.checks import web_checks
from roostd.wiring.checks import file_checks, verdict

ANSWER_SECONDS = 5


@verb(
    "doctor",
    option("--tab", help="check only this tab"),
    switch("-v", "--verbose", help="show every check"),
    option("--color", choices=("auto", "always", "never"), default="auto"),
)
def doctor(run: Invocation) -> int:
    """Check the daemon, the hooks and the tabs. It exits 1 only if a check fails."""
    if run.host:
        checks = _checks_from(run.call("doctor.check", tab_id=run.args.tab, files=True))
    else:
        checks = [*_daemon_checks(run), *_terminal_checks(), *file_checks(), *_ui_checks()]
        checks += web_checks()
    automatic = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    color = run.args.color == "always" or (run.args.color == "auto" and automatic)
    if run.json:
        run.show(doctor_report.as_json(checks))
    else:
        print(doctor_report.as_text(checks, verbose=run.args.verbose, color=color))
    return doctor_report.exit_code(checks)


def _daemon_checks(run: Invocation) -> Iterator[Check]:
    try:
        with Client(run.socket, timeout=ANSWER_SECONDS) as client:
            identity = client.call("identify")
            version = identity["ui_version"]
            yield verdict("daemon.running", "ok", f"roostd {version}, pid {identity['pid']}")
            if version != __version__:
                detail = f"the daemon is {version}, but this command is {__version__}"
                fix = "run `roostctl session restart`; the tabs keep running"
                yield verdict("daemon.version", "warn", detail, fix)
            tab_id = resolve(run, run.args.tab) if run.args.tab else None
            yield from _checks_from(client.call("doctor.check", tab_id=tab_id))
            for host in [] if tab_id else client.call("host.status")["hosts"]:
                yield from _host_checks(run, host)
    except NotRunning:
        died = os.path.exists(run.socket)  # One that is stopped removes it.
        cause = f": {launch.last_words(Path(paths.state_dir(), launch.OUTPUT_FILE))}" * died
        yield verdict("daemon.running", "warn", f"no daemon{cause}", "run `roost` to start one")
    except RoostError as error:
        if error.code in ("not-found", "ambiguous-target"):
            raise
        fix = "if it is stuck, `kill -9` it: the tabs live on, and a new daemon takes them over"
        if error.code == "busy":
            fix = "close some clients, or tabs with `roostctl tab close`"
        yield verdict("daemon.running", "fail", error.message, fix)


def _checks_from(result: Json) -> list[Check]:
    return convert(result["checks"], list[Check])


def _host_checks(run: Invocation, host: Json) -> Iterator[Check]:
    label, version = host["label"], host.get("app_version")
    name, reconnect = f"host.{label}.link", f"run `roost host connect {label}`"
    if host["state"] != "connected":
        detail = host.get("reason") or host["state"]
        yield verdict(name, "warn" if "reason" in host else "skipped", detail, reconnect)
        return
    yield verdict(name, "ok", f"roostd {version}, {host['tabs']} tab(s)")
    if version != __version__:
        detail = f"it has {version}, and this machine has {__version__}"
        yield verdict(f"host.{label}.version", "warn", detail, f"run `roost host update {label}`")
    try:
        with Client(run.socket) as client:
            client.call("host.dial", id=label)
            for check in _checks_from(client.call("doctor.check", files=True)):
                check.id = f"host.{label}.{check.id}"
                check.fix = check.fix and f"on {label}, {check.fix}"
                yield check
    except (RoostError, ValidationError, KeyError) as error:
        yield verdict(f"host.{label}.checks", "warn", str(error), reconnect)


def _ui_checks() -> Iterator[Check]:
    fix = f"correct that line in {config.config_path()}"
    for name, problems in preferences.read(settings.load()).problems.items():
        yield from (verdict(f"config.{name}", "warn", problem, fix) for problem in problems)


def _terminal_checks() -> Iterator[Check]:
    for name, variable in (("env.tab_id", "ROOST_TAB_ID"), ("env.socket", "ROOST_SOCKET")):
        yield Check(name, "observation", None, os.environ.get(variable) or "unset")
    hook = os.environ.get("ROOST_AGENT_HOOK", "")
    if not os.environ.get("ROOST_TAB_ID"):
        yield verdict("agent.hook_binary", "skipped", "this is not a tab")
    elif hook and os.access(hook, os.X_OK):
        yield verdict("agent.hook_binary", "ok", hook)
    else:
        detail = f"$ROOST_AGENT_HOOK ({hook or 'unset'}) cannot be run, so hooks do nothing here"
        fix = "open a new tab, and look for what strips the environment: sudo, `env -i`, a wrapper"
        yield verdict("agent.hook_binary", "fail", detail, fix)
    if os.environ.get("ROOST_TAB_ID") and os.environ.get("STY"):
        detail = "screen gives every window one tab's id, so agents here are shown on no tab"
        yield verdict(
            "tab.multiplexer", "warn", detail, "give each agent its own roost tab, or use tmux"
        )
