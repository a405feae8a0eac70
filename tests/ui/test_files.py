import base64
import os
import re
import subprocess
from pathlib import Path

import pytest

from roostd.terminal.osc import MAX_CLIPBOARD_BYTES
from roostd.ui.uploads import paths
from tests.harness.machine import program
from tests.harness.terminal import Terminal
from tests.hosts.conftest import connect
from tests.ui.conftest import Ui

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 999


@pytest.mark.parametrize(
    ("paste", "expected"),
    [
        ("/a b.png", ["/a b.png"]),
        (r"/a\ \(1\).png /c ", ["/a (1).png", "/c"]),
        ("'/it'\\''s' \"/b c\" ", ["/it's", "/b c"]),
        ("/it's\r/b c", ["/it's", "/b c"]),
        ("file:///a%20%C3%A9\r\nfile://here/b\r\n", ["/a é", "/b"]),
    ],
)
def test_drops_as_terminals_write_them(paste, expected):
    assert all(paths.may_be_drop(paste.encode()[:end]) for end in range(len(paste) + 1))
    assert expected in paths.readings(paste.encode(), ["here"])


@pytest.mark.parametrize("paste", [b"cat /a", b"file://elsewhere/a", b"file:///a%00", b" "])
def test_other_pastes_are_text(paste):
    assert not list(paths.readings(paste, ["here"]))


def give_display(machine):
    program("xclip")
    display = machine.popen(program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset")
    machine.env["DISPLAY"] = f":{display.stdout.readline().strip()}"
    machine.cleanups.append(lambda: (display.terminate(), display.wait()))


def clipboard(machine):
    return machine.run("xclip", "-selection", "clipboard", "-o", check=False).stdout


def copy_in(machine, size, mark):
    """Have the program in tab 1 copy, and return the text."""
    text = (mark * size)[:size]
    machine.write("copy", f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\x07")
    machine.type("1", f"clear; cat ~/copy; echo {mark}-$?\r")
    return text


def open_ui(machine, ref):
    ui = Ui(machine)
    ui.wait_focus("1")
    if ref != "1":
        ui.command("2")
        ui.wait_focus(ref)
    return ui


@pytest.mark.parametrize("client", ["ui", "attach"])
def test_a_hosts_large_copy_reaches_the_clipboard(new_machine, client):
    here, host = new_machine(), new_machine()
    connect(here, host)
    give_display(here)
    seen = open_ui(here, "box:1") if client == "ui" else Terminal(here, "roost", "attach", "box:1")
    seen.type("echo ready-$?\r")
    seen.wait_text("ready-0")
    for size, mark in ((9, "small"), (MAX_CLIPBOARD_BYTES, "large")):
        text = copy_in(host, size, mark)
        seen.wait(lambda text=text: clipboard(here) == text)
        seen.wait(lambda text=text: b"52;c;" + base64.b64encode(text.encode()) in seen.output)
        seen.wait_text(f"{mark}-0")
        assert base64.b64encode(text.encode())[:12].decode() not in seen.text()
    copy_in(host, MAX_CLIPBOARD_BYTES + 1, "over")
    seen.wait_text("copied: it is over 5 MiB")


def test_a_copy_from_off_the_screen_is_refused_aloud(daemon, ui):
    ui.command("c")
    ui.wait_focus("2")
    copy_in(daemon, 9, "unseen")
    ui.wait_text("Not copied: tab 1 is not on this screen")
    assert b"]52;" not in ui.output


@pytest.mark.slow
def test_the_last_copy_and_the_clipboards_image(daemon):
    give_display(daemon)
    ui = open_ui(daemon, "1")
    ui.type("echo word-$?\r")
    x, y = ui.where("word-0")
    ui.type(f"\x1b[<0;{x};{y}M\x1b[<32;{x + 5};{y}M\x1b[<0;{x + 5};{y}m")
    ui.wait(lambda: clipboard(daemon) == "word-0")
    ui.type("echo again-\x02]\r")
    daemon.wait_text("1", "\nagain-word-0")
    ui.command("V")
    ui.wait_text("the clipboard has no image")

    argv = ["xclip", "-selection", "clipboard", "-t", "image/png"]
    subprocess.run(argv, input=PNG, env=daemon.env, stderr=subprocess.DEVNULL, check=True)
    ui.wait(lambda: "image/png" in daemon.run(*argv[:4], "TARGETS", "-o", check=False).stdout)
    ui.type("cp \x02V ~/got; echo copied-$?\r")
    ui.wait_text("copied-0")
    assert (daemon.home / "got").read_bytes() == PNG


def test_a_drop_on_a_hosts_tab(new_machine):
    here, host = new_machine(), new_machine()
    relay = connect(here, host)
    shot, key = here.write("my shot.png", ""), here.write(".ssh/id_test", "secret")
    shot.write_bytes(os.urandom(300_000))
    ui = open_ui(here, "box:1")
    ui.type("cat > ~/typed\r")
    ui.wait((host.home / "typed").exists)

    def typed(line):
        return ui.wait(lambda: re.search(line + "\n", (host.home / "typed").read_text()))

    ui.type(f"\x1b[200~{key}\x1b[201~")
    ui.wait_text("Upload to box?")
    ui.type(" y\r")
    typed(f"{key} y")
    assert not (host.state / "uploads").exists()
    ui.type(f"\x1b[200~{key}\x1b[201~y\r")
    assert Path(typed(f"({host.home}.*id_test)")[1]).read_text() == "secret"

    relay.state = "held"
    ui.type(f"\x1b[200~'{shot}' \x1b[201~lost")
    ui.wait_text("Uploading 0% my_shot.png")
    ui.type("\x03")
    ui.wait_text("Upload cancelled")
    ui.type(f"\x1b[200~'{shot}' \x1b[201~ after\r")
    ui.command("1")
    ui.type("echo here-$?\r")
    ui.wait_text("here-0")
    relay.state = "open"
    assert Path(typed(f"\n({host.home}.*png) after")[1]).read_bytes() == shot.read_bytes()
