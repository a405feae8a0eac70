import signal
import sys

import pytest

SCRIPT = """
import sys
from roost_protocol import Reporter
with Reporter("demo", "run-1", metadata={"demo.mode": "test"}) as tab:
    print(tab.waiting("Ship it?"), flush=True)
    if sys.stdin.readline() == "crash\\n":
        raise SystemExit(3)
"""


@pytest.mark.parametrize("ending", ["return\n", "crash\n", signal.SIGHUP, signal.SIGTERM])
def test_it_releases_on_every_exit(daemon, ending):
    tab = daemon.open("cat")
    script = daemon.popen(
        sys.executable, "-c", SCRIPT, stdin=-1, env=daemon.env | daemon.tab_env(tab)
    )
    assert script.stdout.readline() == "True\n"
    shown = daemon.tab(tab)
    assert (shown["state"], shown["waiting_for"]) == ("needs_input", "Ship it?")
    assert shown["ownership"]["metadata"] == {"demo.mode": "test"}
    if isinstance(ending, str):
        script.communicate(ending)
    else:
        script.send_signal(ending)
        assert script.wait() == -ending
    assert "ownership" not in daemon.tab(tab)


def test_it_does_nothing_outside_a_tab(daemon):
    assert daemon.run(sys.executable, "-c", SCRIPT).stdout == "False\n"
    assert not daemon.tab("1")["hook_active"]
