"""No tab, client or other user can wedge the daemon, or make it grow without end."""

import json
import os
import pwd
import resource
import select
import sys
from contextlib import suppress

import psutil
import pytest

from roost_protocol import RoostError
from roost_protocol.limits import MAX_LINE_BYTES
from roostd.system import limits
from roostd.system.limits import MIB
from tests.harness import scripted
from tests.harness.machine import PATIENCE_SECONDS, wait_for

# Prints its opening, then a burst as each gate opens. It never reads its input.
FLOODER = """
import os, sys, tty
opening, unit, size = sys.argv[1].encode(), sys.argv[2].encode(), int(sys.argv[3])
tty.setraw(0)
out = sys.stdout.buffer
out.write(opening)
for burst in "12":
    with open("gate" + burst) as gate:
        gate.read()
    chunk = (unit.replace(b"#", b"1") + unit.replace(b"#", b"2")) * (32768 // len(unit))
    for _ in range(size // 65536):
        out.write(chunk)
    out.flush()
    open("burst" + burst, "w").close()
out.write(b"\\x18\\x1b\\\\\\r\\nthe end")
out.flush()
os.execvp("sleep", ["sleep", "600"])
"""
# The opening, what is repeated, and the bytes in one burst.
FLOODS = {
    "plain": ("", "line # of many, " * 4 + "\r\n", 12 * MIB),
    "bells": ("", "\a", MIB),
    "titles": ("", "\x1b]2;title #\a", MIB // 2),
    "notices": ("", "\x1b]9;notice #\a", MIB // 4),
    "queries": ("", "\x1b[6n\x1b[c\x1b]11;?\a\x1b]7501;?\a", MIB // 2),
    "open OSC": ("\x1b]2;", "title", 16 * MIB),
    "open clipboard": ("\x1b]52;c;", "QUJD", 16 * MIB),
    "open DCS": ("\x1bP+q", "5445", 16 * MIB),
    "open APC": ("\x1b_G", "QUJD", 16 * MIB),
    "open CSI": ("\x1b[", "#;", 12 * MIB),
}
SLACK_BYTES = 8 * MIB

as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")


def memory(machine):
    return psutil.Process(machine.pid()).memory_info().rss


def request(op, **params):
    return json.dumps({"id": "1", "op": op, "params": params}).encode() + b"\n"


def is_hung_up(raw):
    poll = select.poll()
    poll.register(raw, select.POLLHUP)
    return bool(poll.poll(0))


def assert_echoes(machine, tab, text):
    machine.type(tab, f"{text}\r")
    machine.wait_text(tab, f"{text}\n{text}")


def publish_megabytes(machine, tab, count):
    client = machine.client()
    for number in range(count * 8):
        metadata = {f"key{key}": f"{number:04}" * 1024 for key in range(32)}
        report = {"source": "tool", "ownership_action": "claim", "metadata": metadata}
        client.call("tab.agent_report", tab_id=tab, **report)


@pytest.fixture
def many_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 2048), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.parametrize("flood", FLOODS)
def test_a_tab_that_floods(daemon, flood):
    quiet, sizes = daemon.open("cat"), []
    for burst in "12":
        os.mkfifo(daemon.home / f"gate{burst}")
    tab = daemon.open(sys.executable, "-IS", "-c", FLOODER, *FLOODS[flood], cwd=str(daemon.home))
    for burst in "12":
        daemon.write(f"gate{burst}", "")
        assert_echoes(daemon, quiet, f"during burst {burst}")
        wait_for((daemon.home / f"burst{burst}").exists)
        sizes.append(memory(daemon))
    daemon.wait_text(tab, "the end")
    assert sizes[1] - sizes[0] < SLACK_BYTES


def test_a_flood_with_no_end_starves_nobody(daemon):
    floods, quiet = [daemon.open("yes") for _ in range(4)], daemon.open("cat")
    daemon.wait_text(floods[-1], "y\ny")
    assert_echoes(daemon, quiet, "still here")
    daemon.hook(quiet, "UserPromptSubmit", prompt="go")
    daemon.wait_lifecycle(quiet, "working")
    for tab in floods:
        daemon.type(tab, "\x03")
    wait_for(lambda: not daemon.tabs().keys() & floods)


def test_a_tab_that_never_reads_its_input(daemon):
    tab, quiet = daemon.open("sh", "-c", "stty raw -echo; echo deaf; sleep 600"), daemon.open("cat")
    daemon.wait_text(tab, "deaf")
    with pytest.raises(RoostError, match="not reading its input") as refused:
        for _ in range(limits.MAX_UNREAD_INPUT_BYTES // MIB + 2):
            daemon.type(tab, "x" * MIB)
    assert refused.value.code == "busy"
    assert_echoes(daemon, quiet, "still here")
    daemon.call("tab.close", tab_id=tab)
    assert tab not in daemon.tabs()


def test_a_client_that_never_reads_its_replies_is_made_to_wait(daemon):
    raw, line, before = daemon.raw_socket(), request("identify"), memory(daemon)
    raw.setblocking(False)
    sent = 0
    for _ in range(200):
        with suppress(BlockingIOError):
            sent += raw.send(line * 100)
        daemon.pid()
    assert sent < 200 * 100 * len(line) and memory(daemon) - before < SLACK_BYTES
    raw.settimeout(PATIENCE_SECONDS)
    with raw.makefile("rb") as replies:
        assert all(b'"ok":true' in replies.readline() for _ in range(sent // len(line)))


def test_a_subscriber_that_never_reads_is_disconnected(daemon):
    tab, raw = daemon.open("cat"), daemon.raw_socket()
    raw.sendall(request("events.subscribe"))
    raw.recv(1)
    publish_megabytes(daemon, tab, 1)
    assert not is_hung_up(raw)
    publish_megabytes(daemon, tab, limits.MAX_UNREAD_STREAM_BYTES // MIB + 1)
    assert is_hung_up(raw)


def test_subscribers_that_never_read_share_one_limit(daemon):
    tab, each = daemon.open("cat"), 4
    crowd = [daemon.raw_socket() for _ in range(limits.MAX_BUFFERED_CLIENT_BYTES // MIB // 3)]
    for raw in crowd:
        raw.sendall(request("events.subscribe"))
        raw.recv(1)
    daemon.report(tab, "claim")
    # Each is within its own limit, and no request is large enough to draw attention.
    client = daemon.client()
    for number in range(each * 32):
        metadata = {f"key{key}": f"{number:04}" * 1024 for key in range(8)}
        report = {"source": "tool", "ownership_action": "preserve", "metadata": metadata}
        client.call("tab.agent_report", tab_id=tab, **report)
    wait_for(lambda: any(map(is_hung_up, crowd)))
    assert not all(map(is_hung_up, crowd))


@pytest.mark.parametrize("repaints", [False, True])
def test_a_viewer_that_never_reads_does_not_hold_up_its_tab(daemon, repaints):
    size = 2 * limits.MAX_UNREAD_STREAM_BYTES
    tab = daemon.open("sh", "-c", f"read go; head -c {size} /dev/zero; echo the end; cat")
    raw = daemon.raw_socket()
    raw.sendall(json.dumps({"attach": tab, "repaints": repaints}).encode() + b"\n")
    raw.recv(1)
    daemon.type(tab, "\r")
    daemon.wait_text(tab, "the end")
    assert is_hung_up(raw) is not repaints
    if repaints:
        received = bytearray()
        wait_for(lambda: received.extend(raw.recv(MIB)) or b"the end" in received)
        assert len(received) < MIB


def test_half_a_line_holds_up_nobody(daemon):
    raw, line = daemon.raw_socket(), request("identify")
    raw.sendall(line[:10])
    pid = daemon.pid()
    with raw.makefile("rb") as replies:
        raw.sendall(line[10:])
        assert json.loads(replies.readline())["result"]["pid"] == pid
        raw.sendall(b"x" * (MAX_LINE_BYTES + 1))
        assert json.loads(replies.readline())["error"]["code"] == "frame-too-large"


def test_half_lines_share_one_limit(daemon):
    each = 12 * MIB
    fitting = limits.MAX_BUFFERED_CLIENT_BYTES // each
    crowd = [daemon.raw_socket() for _ in range(fitting + 3)]
    for raw in crowd:
        with suppress(ConnectionError):
            raw.sendall(b"x" * each)
    wait_for(lambda: sum(not is_hung_up(raw) for raw in crowd) == fitting)
    assert daemon.tabs()


def test_connections_up_to_the_limit_and_past_it(many_descriptors, daemon):
    daemon.wait_tab("1", shell_state="at_prompt")
    first = daemon.client()
    process = psutil.Process(first.call("identify")["pid"])
    before = process.num_fds()
    crowd = [daemon.client() for _ in range(limits.MAX_CONNECTIONS - 1)]
    assert all(client.call("tab.list")["projects"] for client in crowd)
    with pytest.raises(RoostError, match="connections: close some"):
        daemon.pid()
    assert daemon.hook("1", "UserPromptSubmit", prompt="go") == {}
    wait_for(lambda: first.call("tab.turns", tab_id="1")["turns"])
    for client in crowd:
        client.close()
    wait_for(lambda: process.num_fds() <= before + 2)
    assert daemon.pid() == process.pid


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_descriptors_run_out_and_come_back(daemon):
    tab, first = daemon.open("cat"), daemon.client()
    process = psutil.Process(first.call("identify")["pid"])
    ceiling = process.rlimit(psutil.RLIMIT_NOFILE)[1]
    process.rlimit(psutil.RLIMIT_NOFILE, (process.num_fds() + 20, ceiling))
    crowd = []
    with pytest.raises(RoostError, match="out of file descriptors"):
        for _ in range(100):
            crowd.append(daemon.client())
            crowd[-1].call("tab.list")
    with pytest.raises(RoostError, match=r"descriptors|open files") as refused:
        first.call("tab.open", argv=["cat"])
    assert refused.value.code != "internal"
    assert daemon.hook(tab, "UserPromptSubmit", prompt="go") == {}
    first.call("tab.write", tab_id=tab, data=b"starved\r")
    wait_for(lambda: first.call("tab.dump", tab_id=tab)["rows_text"][1].strip() == "starved")

    held = process.num_fds()
    for client in crowd:
        client.close()
    wait_for(lambda: process.num_fds() < held - 10)
    daemon.wait_lifecycle(tab, "working")
    assert_echoes(daemon, daemon.open("cat"), "recovered")
    assert daemon.pid() == process.pid
    assert list(daemon.commands().values()).count(["cat"]) == 2


def as_nobody(action):
    """Call it with another user's rights, which a socket's peer then sees as ours."""
    os.seteuid(pwd.getpwnam("nobody").pw_uid)
    try:
        return action()
    finally:
        os.seteuid(0)


@as_root
def test_another_user_can_neither_connect_nor_read(daemon):
    tab = daemon.open("cat")
    daemon.hook(tab, "UserPromptSubmit", prompt="go")
    for folder in daemon.state.parents:
        if folder.is_relative_to(daemon.home):
            folder.chmod(0o755)
    assert as_nobody(daemon.state.is_dir)
    for path in [path for path in daemon.state.rglob("*") if path.is_file()]:
        with pytest.raises(PermissionError):
            as_nobody(path.read_bytes)
    with pytest.raises(RoostError, match="Permission denied"):
        as_nobody(daemon.tabs)

    # With every mode opened up, the check of the peer is all that is left.
    for path in (daemon.state, daemon.state / "run", daemon.socket):
        os.chmod(path, 0o777)
    with pytest.raises(RoostError, match=r"closed the connection|reset by peer"):
        as_nobody(lambda: daemon.call("tab.close", tab_id=tab))
    assert tab in daemon.tabs()


@as_root
@pytest.mark.parametrize("name", [".", "run", "spool"])
def test_a_directory_of_another_user_is_refused(machine, name):
    folder = machine.state / name
    folder.mkdir(parents=True)
    os.chown(folder, pwd.getpwnam("nobody").pw_uid, -1)
    done = machine.run("roostctl", "session", "start", check=False)
    assert done.returncode and "belongs to another user" in done.stderr
    assert not list(folder.iterdir())


def test_the_log_rotates_and_holds_no_prompt(machine):
    machine.state.mkdir(parents=True)
    log = machine.state / "roostd.log"
    for suffix in ["", *(f".{number}" for number in range(1, limits.LOG_FILES_KEPT))]:
        log.with_name(log.name + suffix).write_text("." * limits.MAX_LOG_BYTES)
    tab = scripted.start(machine.start())
    turn = machine.call("tab.prompt", tab_id=tab, text="swordfish")["turn"]
    assert machine.call("turn.wait", tab_id=tab, turn=turn)["turn"]["reply"] == "re: swordfish"
    assert machine.refusal("tab.prompt", tab_id=tab, text=["swordfish"]) == "invalid-param"
    machine.hook(tab, "NoSuchEvent", prompt="swordfish")
    machine.stop()
    assert len(list(machine.state.glob("roostd.log*"))) == limits.LOG_FILES_KEPT
    assert log.stat().st_size < 4096 and log.stat().st_mode & 0o077 == 0
    assert "started" in machine.log() and "swordfish" not in machine.log()
