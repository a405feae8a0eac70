import json

import pytest

from roostd.ui.layout import MAX_PANES
from roostd.ui.model import Fleet
from roostd.ui.tasks.following import Follower
from roostd.ui.tasks.saving import SavedTasks
from roostd.ui.tasks.state import MAX_CLOSED_TABS, ClosedTab, Tasks


def closed(ref):
    return ClosedTab(ref, "name", "/", "1", "project")


def groups(tasks):
    return sorted(task.refs() for task in tasks.shared)


@pytest.mark.parametrize("ref", "1234")
def test_a_pane_comes_back_to_its_exact_place(ref):
    tasks = Tasks()
    for new, beside, side_by_side in (("2", "1", True), ("3", "2", False), ("4", "1", False)):
        tasks.join(new, beside, side_by_side=side_by_side)
    tasks.show("3")
    tasks.current.grow(0.2)
    before = tasks.current.root
    tasks.forget(ref, closed(ref))
    tasks.put_back(tasks.closed[-1], ref, "1234")
    assert (tasks.task_of(ref).root, tasks.closed) == (before, [])


def test_panes_and_closed_tabs_are_limited():
    tasks = Tasks()
    for ref in map(str, range(1, 30)):
        tasks.join(ref, "0", side_by_side=True)
    assert len(tasks.task_of("0").refs()) == MAX_PANES
    for ref in map(str, range(MAX_CLOSED_TABS + 5)):
        tasks.forget(ref, closed(ref))
    assert (len(tasks.closed), tasks.closed[0].ref) == (MAX_CLOSED_TABS, "5")


def test_two_uis_that_change_things_at_once_keep_both_changes(tmp_path):
    files = SavedTasks(tmp_path), SavedTasks(tmp_path)
    one, two = uis = [file.load() for file in files]
    one.join("2", "1", side_by_side=True)
    one.join("6", "1", side_by_side=True)
    one.forget("8", closed("8"))
    two.join("4", "3", side_by_side=True)
    two.join("6", "5", side_by_side=True)
    two.forget("9", closed("9"))
    for at in (0, 1, 0):
        files[at].sync(uis[at])
    for tasks in (one, two, SavedTasks(tmp_path).load()):
        assert groups(tasks) == [["1", "2"], ["3", "4"], ["5", "6"]]
        assert [it.ref for it in tasks.closed] == ["8", "9"]


def test_a_tab_that_only_the_other_ui_has_heard_of_keeps_its_place():
    tasks = Tasks()
    follower = Follower(tasks)
    tasks.join("2", "1", side_by_side=True)
    follower.follow(Fleet())
    assert groups(tasks) == [["1", "2"]]


@pytest.mark.parametrize("bad", [{"second": "3"}, {"share": 7}, {"second": ""}, {"second": 4}])
def test_a_bad_entry_costs_only_itself(tmp_path, bad):
    good = {"side_by_side": True, "first": "1", "second": "2"}
    roots = [good | {"first": "3", "second": "4"} | bad, good]
    saved = SavedTasks(tmp_path)
    saved.path.parent.mkdir()
    saved.path.write_text(json.dumps({"tasks": [{"root": root} for root in roots]}))
    assert groups(saved.load()) == [["1", "2"]]
    assert "damaged" in saved.take_trouble()
