"""A throwaway user: a HOME, a clean environment, and the real commands."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from roost_protocol import Client, RoostError
from roostd.brands.base import hook_command

REPOSITORY = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("ROOST_TEST_TOOLS") or CACHE / "roostd-test-tools")
PATIENCE_SECONDS = int(os.environ.get("ROOST_TEST_PATIENCE", "90"))


def wait_for(condition, describe=None, seconds=PATIENCE_SECONDS):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"still not so after {seconds} s:\n{describe() if describe else value}")
        time.sleep(0.02)
    return value


class Repeat:
    """Acts when called, but no faster than a person would try again."""

    def __init__(self, action, seconds=1.5):
        self.action, self.seconds, self.due = action, seconds, 0

    def __call__(self):
        if time.monotonic() > self.due:
            self.action()
            self.due = time.monotonic() + self.seconds


def program(name):
    return (
        shutil.which(name)
        or shutil.which(name, path="/usr/sbin:/sbin")
        or pytest.skip(f"no {name}")
    )


def upstream(name):
    """Roost's test data, which is not part of this repository."""
    folder = REPOSITORY.parent / "shared" / "upstream" / name
    return folder if folder.is_dir() else pytest.skip("no upstream test data")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class Machine:
    def __init__(self, **env):
        # Not pytest's tmp_path, which is too long for a socket.
        self.home = Path(tempfile.mkdtemp(prefix="roost", dir="/tmp")).resolve()
        self.bin = self.home / ".local/bin"
        self.bin.mkdir(parents=True)
        self.install(SCRIPTS)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "SHELL": program("bash"),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            **env,
        }
        self.state = self.home / ".local/state/roostd"
        self.socket = str(self.state / "run/roost.sock")
        # What to put before a command, to run it in a network namespace.
        self.prefix = []
        self.cleanups = []

    def install(self, scripts):
        """Put the commands in this folder on the PATH, as an install or an upgrade does."""
        for command in ("roost", "roostctl", "roostd"):
            (self.bin / command).unlink(missing_ok=True)
            (self.bin / command).symlink_to(scripts / command)
        return self

    def write(self, name, text, mode=None):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))
        if mode:
            path.chmod(mode)
        return path

    def configure(self, text):
        return self.write(".config/roost/config.conf", text)

    def run(self, *argv, check=True, input=None, **env):
        done = subprocess.run(
            [*self.prefix, *map(str, argv)],
            env=self.env | env,
            cwd=self.home,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=4 * PATIENCE_SECONDS,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 0 or not check, (argv, done.stdout, done.stderr)
        return done

    def popen(self, *argv, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        options = {"env": self.env, "cwd": self.home, "stdin": subprocess.DEVNULL} | options
        process = subprocess.Popen([*self.prefix, *map(str, argv)], **options)

        def end():
            with process:
                process.kill()

        self.cleanups.append(end)
        return process

    def json(self, command, *argv):
        return json.loads(self.run(command, "--json", *argv).stdout)

    def start(self):
        self.run("roostctl", "session", "start")
        return self

    def stop(self):
        self.run("roostctl", "session", "stop")

    def client(self):
        client = Client(self.socket, timeout=PATIENCE_SECONDS)
        self.cleanups.append(client.close)
        return client

    def raw_socket(self):
        raw = socket.socket(socket.AF_UNIX)
        self.cleanups.append(raw.close)
        raw.settimeout(PATIENCE_SECONDS)
        raw.connect(self.socket)
        return raw

    def call(self, op, /, **params):
        with Client(self.socket, timeout=PATIENCE_SECONDS) as client:
            return client.call(op, **params)

    def refusal(self, op, /, **params):
        with pytest.raises(RoostError) as caught:
            self.call(op, **params)
        return caught.value.code

    def pid(self):
        return self.call("identify")["pid"]

    def open(self, *argv, **params):
        return self.call("tab.open", argv=list(map(str, argv)), **params)["tab"]["id"]

    def shell(self, *argv, **params):
        """Open a shell and wait for its prompt."""
        tab_id = self.open(*argv, **params)
        self.wait_tab(tab_id, shell_state="at_prompt")
        return tab_id

    def tabs(self):
        return {t["id"]: t for p in self.call("tab.list")["projects"] for t in p["tabs"]}

    def tab(self, tab_id):
        return self.tabs()[tab_id]

    def type(self, tab_id, text):
        self.call("tab.write", tab_id=tab_id, data=text.encode())

    def feed(self, tab_id, text):
        self.call("tab.feed_pty_bytes", tab_id=tab_id, data=text.encode())

    def screen(self, tab_id):
        return "\n".join(self.call("tab.dump", tab_id=tab_id)["rows_text"]).rstrip()

    def wait_text(self, tab_id, text):
        wait_for(lambda: text in self.screen(tab_id), lambda: self.screen(tab_id))

    def wait_tab(self, tab_id, **expected):
        def matching():
            tab = self.tab(tab_id)
            return tab if all(tab.get(name) == value for name, value in expected.items()) else None

        return wait_for(matching, lambda: f"{self.tab(tab_id)}\n{self.screen(tab_id)}")

    def wait_lifecycle(self, tab_id, lifecycle):
        return self.wait_tab(tab_id, agent_lifecycle=lifecycle)

    def report(self, tab_id, action="preserve", source="tool", **fields):
        return self.call(
            "tab.agent_report", tab_id=tab_id, source=source, ownership_action=action, **fields
        )

    def tab_env(self, tab_id):
        hook = Path(self.socket).with_name("agent-hook")
        return {"ROOST_TAB_ID": tab_id, "ROOST_SOCKET": self.socket, "ROOST_AGENT_HOOK": str(hook)}

    def hook(self, tab_id, event, agent="claude", session_id="s1", **fields):
        """Run the installed command as an agent would, and return its answer."""
        payload = json.dumps({"session_id": session_id, "hook_event_name": event, **fields})
        done = self.run("sh", "-c", hook_command(agent), input=payload, **self.tab_env(tab_id))
        return json.loads(done.stdout)

    def log(self):
        files = (self.state / "roostd.log", self.state / "roostd.out")
        return "".join(path.read_text(errors="replace") for path in files if path.exists())

    def processes(self):
        """Whatever was started with this HOME."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def commands(self):
        """Each process with its arguments, less any that ends as we look."""
        found = {}
        for process in self.processes():
            with suppress(psutil.Error):
                found[process] = process.cmdline()
        return found

    def keeper(self):
        (keeper,) = [p for p, argv in self.commands().items() if "keeper.py" in " ".join(argv)]
        return keeper

    def destroy(self):
        while self.cleanups:
            self.cleanups.pop()()
        # Until none is left, since a keeper restarts its daemon. One look can miss a process
        # that is in the middle of an exec.
        while leftovers := self.processes() or self.processes() or self.processes():
            for process in leftovers:
                with suppress(OSError):
                    os.kill(process.pid, signal.SIGKILL)
        shutil.rmtree(self.home, ignore_errors=True)
