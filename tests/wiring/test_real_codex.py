"""Codex itself is the judge of the trust entries."""

import json
import subprocess
import threading

import pytest

from roostd.brands.base import handler
from roostd.wiring import trust
from tests.harness.live import TOOLS, Network
from tests.harness.machine import PATIENCE_SECONDS


def listed_hooks(machine):
    server = machine.popen("codex", "app-server", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    watchdog = threading.Timer(PATIENCE_SECONDS, server.terminate)
    watchdog.start()

    def call(method, **params):
        request = {"id": method, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return next(it for it in map(json.loads, server.stdout) if it.get("id") == method)["result"]

    try:
        call("initialize", clientInfo={"name": "test", "version": "1"})
        return call("hooks/list", cwds=[str(machine.home)])["data"][0]["hooks"]
    finally:
        watchdog.cancel()
        server.stdin.close()
        server.wait(PATIENCE_SECONDS)


@pytest.mark.parametrize("linked_home", [False, True])
def test_our_hooks_and_the_users_stay_trusted(new_machine, linked_home):
    machine = new_machine()
    for name in ("node", "codex"):
        if not (TOOLS / "bin" / name).exists():
            pytest.skip(f"no {name}: run `make agents`")
        (machine.bin / name).symlink_to(TOOLS / "bin" / name)
    machine.prefix = Network(machine).prefix
    hooks = machine.write(".codex/hooks.json", {"hooks": {"Stop": []}})
    toml = machine.write(".codex/config.toml", "# mine\n")
    if linked_home:
        (machine.home / "link").symlink_to(hooks.parent)
        machine.env["CODEX_HOME"] = str(machine.home / "link")

    def add_and_trust(command):
        document = json.loads(hooks.read_text())
        document["hooks"]["Stop"].append({"hooks": [handler(command)]})
        hooks.write_text(json.dumps(document))
        (new,) = [it for it in listed_hooks(machine) if it["trustStatus"] != "trusted"]
        toml.write_text(f"{toml.read_text()}\n{trust.table(new['key'], new['currentHash'])}\n")

    add_and_trust("echo before")
    machine.run("roostctl", "agent", "install", "codex")
    add_and_trust("echo after")
    count = sum(map(len, json.loads(hooks.read_text())["hooks"].values()))
    assert count > 2
    assert [it["trustStatus"] for it in listed_hooks(machine)] == ["trusted"] * count
    machine.run("roostctl", "agent", "uninstall", "codex")
    assert [it["trustStatus"] for it in listed_hooks(machine)] == ["trusted"] * 2
