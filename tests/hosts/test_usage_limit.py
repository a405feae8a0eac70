import base64

import pytest

from tests.harness.machine import wait_for
from tests.hosts.conftest import fleet_tabs
from tests.ui.conftest import Ui

WORDS = "Usage limit reached. Try again in 3 hours."


@pytest.mark.slow
def test_a_hosts_limit_shows_everywhere_and_clears(fleet, release):
    client, host = fleet.client, fleet.host
    tab = host.open("sh", "-c", "stty -echo; exec cat")
    wait_for(lambda: ["cat"] in host.commands().values())
    ref, message = f"box:{tab}", base64.b64encode(WORDS.encode()).decode()
    host.type(tab, f"\x1b]7501;state=error:app=frob:msg={message}\x07\r")
    limit = wait_for(lambda: fleet_tabs(client).get(ref, {}).get("limit"))
    assert (limit["message"], limit["resets"]) == (WORDS, "3 hours")

    (agent,) = client.json("roost", "ls")["agents"]
    assert (agent["state"], agent["lifecycle"], agent["limit"]) == ("limited", "failed", limit)
    for verb in (["ls"], ["why", ref]):
        said = client.run("roost", *verb).stdout
        assert "limited" in said and ", in 3h" in said
    waited = client.run("roost", "wait-done", ref, check=False)
    assert waited.returncode == 1 and "at a usage limit" in waited.stderr
    (listed,) = [
        row
        for row in host.run(release.scripts / "roost", "ls").stdout.splitlines()
        if "frob" in row
    ]
    assert "failed" in listed and WORDS in listed
    ui = Ui(client)
    ui.wait_text("◷ 1")

    host.type(tab, "\x1b]7501;state=working:app=frob\x07\r")
    wait_for(lambda: "limit" not in fleet_tabs(client)[ref])
    ui.wait_gone("◷")
