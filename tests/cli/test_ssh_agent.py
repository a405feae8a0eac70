import os
import socket

import pytest


@pytest.mark.slow
def test_the_link_follows_the_newest_live_agent_outside_a_tab(machine):
    def agent(name):
        listener = socket.socket(socket.AF_UNIX)
        machine.cleanups.append(listener.close)
        listener.bind(path := str(machine.home / name))
        listener.listen()
        return listener, path

    def after(path, **env):
        machine.run("roost", "ls", SSH_AUTH_SOCK=str(path), **env)
        return os.readlink(link)

    link, alias = machine.state / "run/agent.sock", machine.home / "alias"
    (old, first), (_, second) = agent("first"), agent("second")
    assert after(first) == first
    assert after(second, ROOST_TAB_ID="1") == first
    assert after(second) == second
    old.close()
    alias.symlink_to(link)
    for useless in (first, link, alias, machine.home / "missing"):
        assert after(useless) == second
