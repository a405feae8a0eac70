from roost_protocol.mirror import Mirror
from tests.features.test_alerts import record_pushes
from tests.features.test_inbox import items, turn, wait_items
from tests.harness.machine import wait_for


def test_a_hosts_items_are_listed_seen_and_kept_while_it_is_away(fleet):
    client, host, pushed = fleet.client, fleet.host, record_pushes(fleet.client)
    first, second = host.open("cat"), host.open("cat")
    turn(host, first, last_assistant_message="one\ntwo")
    turn(host, second, "StopFailure", error="server_error")
    host.call("agent.spawn", argv=["false"])
    wait_for(lambda: "died" in [it["kind"] for it in items(host)])
    dead = f"box:{items(host)[1]['ref']}"
    listed = wait_items(
        client, (f"box:{second}", "failed"), (dead, "died"), (f"box:{first}", "done")
    )
    assert listed[2]["reply"] == "one\ntwo"
    assert client.call("inbox.get", item_id=listed[2]["id"])["item"]["reply"] == "one\ntwo"
    wait_for(lambda: dead in [push["ref"] for push in pushed()])
    mirrored = Mirror(client.call("fleet.list")).open_items()
    assert [it["id"] for it in mirrored] == [it["id"] for it in listed]

    client.client().call("client.view", tab_ids=[f"box:{first}"])
    client.run("roost", "inbox", "seen", dead)
    wait_items(host, (second, "failed"))
    wait_for(lambda: len(Mirror(client.call("fleet.list")).open_items()) == 1)
    host.stop()
    wait_for(lambda: items(client)[0].get("stale"))
    assert "failed (stale)" in client.run("roost", "inbox").stdout
