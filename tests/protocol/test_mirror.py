import copy
import random
from contextlib import suppress

import pytest

from roost_protocol import RoostError
from roost_protocol.mirror import Mirror

STEPS = 150
LIFECYCLES = ("working", "waiting", "finished", "failed")


def comparable(mirror):
    """Without what no event carries."""
    projects = copy.deepcopy(mirror.projects)
    for tab in (tab for project in projects for tab in project["tabs"]):
        del tab["last_active"]
        tab.pop("dropped_reports", None)
        tab.get("notification", {}).pop("at", None)
    return projects, list(mirror.tabs)


def change_something(daemon, rng):
    projects = daemon.call("tab.list")["projects"]
    if not (tabs := [tab for project in projects for tab in project["tabs"]]):
        daemon.open("cat")
        return
    tab, project, call = rng.choice(tabs)["id"], rng.choice(projects)["id"], daemon.call
    text = rng.choice(["", "a", "two\nlines", "long " * 100])
    changes = [
        lambda: call("project.create", name=text),
        lambda: call("project.rename", project_id=project, name=text),
        lambda: call("project.reorder", project_ids=[project]),
        lambda: rng.random() < 0.3 and call("project.delete", project_id=project),
        lambda: daemon.open("cat", project_id=project),
        lambda: daemon.open("cat", project_id=project, activate=False),
        lambda: call("tab.close", tab_id=tab),
        lambda: call("tab.focus", tab_id=tab),
        lambda: call("tab.reorder", project_id=daemon.tab(tab)["project_id"], tab_ids=[tab]),
        lambda: call("tab.set_title", tab_id=tab, title=text),
        lambda: call("notification.create", tab_id=tab, title="alert", body=text),
        lambda: call("tab.clear_notification", tab_id=tab),
        lambda: daemon.report(tab, "claim", lifecycle=rng.choice(LIFECYCLES)),
        lambda: daemon.report(tab, lifecycle=rng.choice(LIFECYCLES), attention="set", title="t"),
        lambda: daemon.report(tab, "release"),
    ]
    with suppress(RoostError):
        rng.choice(changes)()


@pytest.mark.parametrize("seed", range(3))
def test_events_bring_any_snapshot_up_to_date(daemon, seed):
    rng, snapshots, events = random.Random(seed), [], []
    with daemon.client() as client:
        stream = client.subscribe()
        for _ in range(STEPS):
            snapshots.append(daemon.call("tab.list"))
            change_something(daemon, rng)
        daemon.call("project.create", name="the end")
        while not events or events[-1]["data"].get("project", {}).get("name") != "the end":
            events.append(next(stream))
    fresh = comparable(Mirror(daemon.call("tab.list")))
    # All but the first are newer than the stream's start, so they hear some events twice.
    for snapshot in snapshots:
        mirror = Mirror(snapshot)
        for event in copy.deepcopy(events):
            mirror.apply(event, 0)
        assert comparable(mirror) == fresh


def fleet():
    host = {"id": "h", "label": "box", "state": "connected", "tabs": 1}
    projects = [{"id": "1", "name": "p", "tabs": [{"id": "3", "cwd": "/"}]}]
    return Mirror({"projects": [], "hosts": [{"host": host, "projects": projects}]}), host


def test_an_event_reaches_its_own_host_and_unknown_things_are_passed_over():
    mirror, _ = fleet()
    for host, name, cwd in (
        ("box", "tab.cwd_changed", "/moved"),
        ("local", "tab.cwd_changed", "/local"),
        ("other", "tab.cwd_changed", "/other"),
        ("box", "tab.new_in_future", "/future"),
    ):
        data = {"tab_id": "3", "cwd": cwd, "unknown": 1}
        mirror.apply({"host": host, "event": name, "data": data}, 0)
    assert mirror.tabs["box:3"]["cwd"] == "/moved"
    assert "unknown" not in mirror.tabs["box:3"]


@pytest.mark.parametrize(
    ("change", "stale", "outdated"),
    [
        ({"state": "disconnected", "reason": "no route"}, True, False),
        ({"state": "disconnected", "tabs": 0}, True, True),
        ({"state": "connected"}, False, True),
    ],
)
def test_only_a_host_that_was_listed_afresh_needs_a_snapshot(change, stale, outdated):
    mirror, host = fleet()
    mirror.apply({"host": "box", "event": "host.changed", "data": {"host": host | change}}, 0)
    assert (mirror.tabs["box:3"]["stale"], mirror.outdated) == (stale, outdated)
    mirror.apply({"event": "host.changed", "data": {"host": host, "removed": True}}, 0)
    assert not mirror.tabs
