"""A running daemon follows the user's manifests."""

import json
import shutil
import sys

import pytest

from roostd.brands.base import hook_command
from tests.brands.test_manifests import FROB
from tests.brands.test_user_manifests import LEAST, rule
from tests.harness.machine import wait_for

pytestmark = pytest.mark.slow
AGENTS = ".config/roost/agents"


def test_every_way_of_changing_the_folder(daemon):
    folder, dotfiles = daemon.home / AGENTS, daemon.home / "dotfiles"

    def named(name):
        return FROB.replace('name = "frob"', f'name = "{name}"')

    def expect(*names):
        def added():
            known = {it["agent"] for it in daemon.call("agent.status")["status"]["agents"]}
            return {name for name in known if name.startswith("frob")}

        wait_for(lambda: added() == set(names), added)

    assert not folder.exists()
    file = daemon.write(f"{AGENTS}/mine.toml", named("frob1"))
    expect("frob1")
    file.write_text(named("frob2"))
    expect("frob2")
    daemon.write("draft", named("frob3")).rename(file)
    expect("frob3")
    file.unlink()
    expect()
    file.symlink_to("../../../dotfiles/mine.toml")
    target = daemon.write("dotfiles/mine.toml", named("frob4"))
    expect("frob4")
    daemon.write("draft", named("frob5")).rename(target)
    expect("frob5")
    shutil.rmtree(folder.parent)
    expect()
    folder.parent.mkdir()
    folder.symlink_to(dotfiles)
    expect("frob5")
    (link := daemon.home / "link").symlink_to(daemon.write("new/a.toml", named("frob6")).parent)
    link.rename(folder)
    expect("frob6")
    folder.parent.rename(daemon.home / "aside")
    expect()


def test_a_users_hook_brand_wires_reports_and_resumes(daemon):
    agent = f"""#!{sys.executable} -IS
import json, subprocess, sys
print("began with", *sys.argv[1:], flush=True)
for event in ("SessionStart", "UserPromptSubmit", "Stop"):
    said = {{"session_id": "s1", "hook_event_name": event, "last_assistant_message": "all done"}}
    subprocess.run({hook_command("frob")!r}, shell=True, input=json.dumps(said).encode())
input()
"""
    daemon.write(".local/bin/frob", agent, 0o755)
    daemon.write(".bashrc", 'PATH="$HOME/.local/bin:$PATH"')
    settings, script = daemon.write(".frob/settings.json", "{ }"), daemon.state / "run/agent-hook"
    manifest = daemon.write(f"{AGENTS}/frob.toml", FROB + 'tab.marker = "FROBBING"')
    broken = daemon.write(f"{AGENTS}/other.toml", 'title = "Other"\nprogram = ["other"]')
    wait_for(lambda: "frob) case" in script.read_text())
    assert f"{broken}, line 2: `program`" in daemon.run("roostctl", "doctor").stdout
    daemon.call("agent.announce")
    assert settings.read_text() == "{ }"

    daemon.run("roostctl", "agent", "set", "frob")
    assert "SessionEnd" not in json.loads(settings.read_text())["hooks"]
    manifest.write_text(FROB.replace('"Stop"', '"Stop", "SessionEnd"'))
    wait_for(lambda: "SessionEnd" in settings.read_text())

    tab = daemon.shell()
    daemon.type(tab, "frob --model big\r")
    assert daemon.wait_lifecycle(tab, "finished")["ownership"]["source"] == "frob"
    assert daemon.run("roost", "read", tab).stdout.strip() == "all done"
    daemon.stop()
    daemon.start()
    daemon.wait_text(tab, "began with --resume s1")

    daemon.run("roostctl", "agent", "uninstall", "frob")
    assert settings.read_text() == "{ }"
    manifest.unlink()
    wait_for(lambda: "frob) case" not in script.read_text())
    assert daemon.hook(tab, "Stop", "frob") == {}
    for command in (["ls"], ["why", tab], ["doctor"]):
        daemon.run("roost", *command)
    daemon.stop()
    assert tab in daemon.start().tabs()


def test_a_silent_tab_is_looked_at_again(daemon):
    daemon.write(".local/bin/frob", "#!/bin/sh\necho 'Run this?'; read -r answer\n", 0o755)
    tab = daemon.shell()
    daemon.type(tab, f"{daemon.bin}/frob\r")
    daemon.wait_text(tab, "Run this?")
    text = LEAST + rule("ask", 'state = "waiting"', "all = ['Run this']")
    manifest = daemon.write(f"{AGENTS}/frob.toml", text)
    daemon.wait_lifecycle(tab, "waiting")
    manifest.write_text(text.replace("waiting", "working"))
    daemon.wait_lifecycle(tab, "working")
    manifest.unlink()
    wait_for(lambda: "frob) case" not in (daemon.state / "run/agent-hook").read_text())
    daemon.type(tab, "y\r")
    daemon.wait_tab(tab, agent_lifecycle="inactive", presence="gone")
