import json

import pytest

from roostd.features.alerts import ALERT_BURST
from tests.harness.machine import program, wait_for
from tests.harness.terminal import Terminal


def record_pushes(machine):
    """Set a notify-command, and return a function that lists what it has been sent."""
    path = machine.write("pushed", "")
    with (
        machine.home / ".config/roost/config.conf"
        if (machine.home / ".config/roost").exists()
        else machine.configure("")
    ).open("a") as config:
        config.write(f"notify-command = cat >>{path}\n")
    return lambda: [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def pushed(daemon):
    return record_pushes(daemon)


def test_one_push_for_a_dialog_that_three_signals_carry(daemon, pushed):
    tab = daemon.open("cat", title="api")
    daemon.hook(tab, "UserPromptSubmit")
    daemon.hook(tab, "PermissionRequest", tool_name="$(Bash)")
    daemon.wait_lifecycle(tab, "waiting")
    daemon.feed(tab, "\x1b]7501;state=blocked:app=claude-code\x07")
    daemon.hook(tab, "Notification", notification_type="permission_prompt")
    daemon.hook(tab, "Stop")
    daemon.hook(tab, "Notification", notification_type="idle_prompt")
    daemon.call("notification.create", tab_id="1", title="last")
    wait_for(lambda: len(pushed()) >= 3)
    assert sorted(
        (p["tab_title"], p["lifecycle"], p["body"]) for p in pushed() if p["ref"] == tab
    ) == [
        ("api", "finished", "Turn complete"),
        ("api", "waiting", "Needs permission to use $(Bash)"),
    ]


def test_no_push_for_the_tab_that_the_user_is_looking_at(daemon, pushed):
    terminal = Terminal(daemon, "roost", "attach", "1")
    terminal.wait(lambda: terminal.screen.mode(1004))
    daemon.call("notification.create", tab_id="1", title="seen")
    daemon.wait_tab("1", has_notification=False)
    terminal.type("\x1b[Oecho away")
    daemon.wait_text("1", "echo away")
    daemon.call("notification.create", tab_id="1", title="unseen")
    assert [push["title"] for push in wait_for(pushed)] == ["unseen"]


def test_a_burst_is_limited_but_its_last_alert_arrives(daemon, pushed):
    for number in range(50):
        daemon.call("notification.create", tab_id="1", title=str(number))
    wait_for(lambda: "49" in [push["title"] for push in pushed()])
    assert len(pushed()) <= ALERT_BURST + 2


def test_a_banner_reaches_a_real_notification_service(machine):
    program("notify-send")
    display = machine.popen(program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp")
    address = f"unix:path={machine.home}/bus"
    bus = machine.popen(
        program("dbus-daemon"), "--session", f"--address={address}", "--print-address"
    )
    bus.stdout.readline()
    machine.env |= {
        "DBUS_SESSION_BUS_ADDRESS": address,
        "DISPLAY": f":{display.stdout.readline().strip()}",
    }
    machine.cleanups.append(
        lambda: (display.terminate(), display.wait())
    )  # So it removes its socket.
    machine.popen(program("dunst"))
    wait_for(lambda: machine.run("dunstctl", "is-paused", check=False).returncode == 0)

    machine.start().call("notification.create", tab_id="1", title="--help", body=r"<b>a\n</b>")
    wait_for(lambda: machine.run("dunstctl", "count", "displayed").stdout.strip() == "1")
    machine.run("dunstctl", "close-all")
    history = wait_for(
        lambda: "roostd" in (text := machine.run("dunstctl", "history").stdout) and text
    )
    assert "--help · " in history and "&lt;b&gt;a" in history
