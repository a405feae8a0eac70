from tests.features.test_diffs import Repository, piped, work
from tests.harness.machine import wait_for
from tests.hosts.conftest import fleet_tabs


def test_a_hosts_tab_shows_its_size_and_its_turns(fleet):
    client, repo = fleet.client, Repository(fleet.host, {"a": "1\n"})
    ref = f"box:{repo.agent()}"
    work(client, ref, r"printf '\351\r\n' >>a")
    wait_for(lambda: fleet_tabs(client)[ref].get("checkout", {}).get("added") == 1)
    assert "1 file +1 -0" in client.run("roost", "ls").stdout
    assert piped(client, ref, "--turn", 1) == piped(client, ref) == repo.git("diff")
