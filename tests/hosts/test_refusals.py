import pytest

from roostd.system.refusals import told_by


@pytest.mark.parametrize(
    "expected",
    [
        "w is in use; first close tabs {h}2, {h}13",
        "codex in tab {h}2 is still at work on 7; wait with `roost wait-done {h}2`",
        "{h}@4 runs in tmux pane %1 of tab {h}3: `roostctl tab focus --tab {h}@4` goes there",
        "turn 5 of tab {h}3 is no longer kept",
        "me@10.0.0.1 refused port 3000",
    ],
)
@pytest.mark.parametrize("host", ["box", "10.0.0.1", r"a\1"])
def test_a_hosts_ids_get_its_label_once(host, expected):
    said = told_by(host, expected.format(h=""))
    assert said == expected.format(h=f"{host}:") == told_by(host, said)
