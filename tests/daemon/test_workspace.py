import base64

from tests.harness.machine import is_running, wait_for


def layout(daemon):
    return {p["name"]: [t["id"] for t in p["tabs"]] for p in daemon.call("tab.list")["projects"]}


def active(daemon):
    return daemon.call("identify")["active_tab_id"]


def test_a_first_start_has_one_shell_at_home(daemon):
    assert layout(daemon) == {daemon.home.name: ["1"]}
    assert daemon.tab("1")["cwd"] == str(daemon.home)


def test_the_selection_moves_right_then_left_then_to_the_project_above(daemon):
    project = daemon.call("project.create", name="work")["project"]["id"]
    a, b, c = (daemon.open("cat", project_id=project) for _ in range(3))
    assert daemon.call("tab.focus", tab_id=b)["previous_tab_id"] == c
    for closed, then in ((b, c), (c, a), (a, "1")):
        daemon.call("tab.close", tab_id=closed)
        assert active(daemon) == then
    assert layout(daemon) == {daemon.home.name: ["1"]}


def test_projects_and_order(daemon):
    assert daemon.refusal("project.ensure", name="new") == "invalid-param"
    made = daemon.call("project.ensure", name="new", cwd="/usr")
    project = made["project"]["id"]
    assert made["created"] and not daemon.call("project.ensure", name="new")["created"]
    a, b, c = (
        daemon.open("cat", project_id=project, cwd="/gone", activate=False) for _ in range(3)
    )
    assert (daemon.tab(a)["cwd"], daemon.tab(a)["title"], active(daemon)) == ("/usr", "usr", "1")

    daemon.call("tab.reorder", project_id=project, tab_ids=[c])
    daemon.call("project.reorder", project_ids=[project])
    assert list(layout(daemon).items()) == [("new", [c, a, b]), (daemon.home.name, ["1"])]
    for wrong in ("1", "0" + a):
        assert daemon.refusal("tab.reorder", project_id=project, tab_ids=[wrong]) == "invalid-param"
    daemon.call("project.delete", project_id=project)
    assert layout(daemon) == {daemon.home.name: ["1"]}


def test_a_tab_ends_with_its_child_and_a_child_with_its_tab(daemon):
    tab = daemon.open("sh", "-c", "trap '' HUP; echo pid $$.; exec sleep 1000")
    daemon.wait_text(tab, ".")
    pid = int(daemon.screen(tab)[4:-1])
    daemon.call("tab.close", tab_id=tab)
    wait_for(lambda: not is_running(pid))

    brief = daemon.open("true")
    wait_for(lambda: brief not in daemon.tabs())
    assert daemon.refusal("tab.open", argv=["no-such-program"]) == "invalid-param"


def test_a_tab_has_its_own_terminal_and_environment(daemon):
    script = (
        'stty size; echo "$ROOST_TAB_ID $TERM"; [ -x "$ROOST_AGENT_HOOK" ] && ls /proc/$$/fd; cat'
    )
    tab = daemon.open("sh", "-c", script, cols=61, rows=17)
    daemon.wait_text(tab, "0  1  2")
    assert daemon.screen(tab) == f"17 61\n{tab} xterm-256color\n0  1  2"


def test_queries_are_answered_with_nobody_attached(daemon):
    tab = daemon.open("sleep", "1000")
    daemon.feed(tab, "ab\x1b[6n\x1b[c")
    captured = daemon.call("tab.capture_pty_input", tab_id=tab, drain=True)["data"]
    assert base64.b64decode(captured).startswith(b"\x1b[1;3R\x1b[?")


def test_titles_directories_and_raw_notifications(daemon):
    tab = daemon.open("cat")
    daemon.feed(tab, "\x1b]7;file://host/usr/my%20dir\x1b\\")
    assert (daemon.tab(tab)["cwd"], daemon.tab(tab)["title"]) == ("/usr/my dir", "my dir")
    daemon.feed(tab, "\x1b]2;hel")
    daemon.feed(tab, "lo\x07")
    assert daemon.tab(tab)["title"] == "hello"
    daemon.call("tab.set_title", tab_id=tab, title="mine")
    daemon.feed(tab, "\x1b]0;theirs\x07\x1b]9;4;1;50\x07")
    assert (daemon.tab(tab)["title"], daemon.tab(tab)["has_notification"]) == ("mine", False)

    daemon.report(tab, "claim", lifecycle="working")
    daemon.feed(tab, "\x1b]9;muted\x07")
    assert not daemon.tab(tab)["has_notification"]
    daemon.feed(tab, "\x1b]133;D;0\x07\x1b]777;notify;Build;done\x07")
    after = daemon.tab(tab)
    assert (after["agent_lifecycle"], after["hook_active"]) == ("inactive", True)
    assert after["notification"]["body"] == "done"


def test_a_password_prompt_and_a_borrowed_directory(daemon):
    daemon.type("1", "cd /usr; read -s secret\r")
    daemon.wait_tab("1", password_input=True, shell_state="foreground_process")
    assert daemon.tab(daemon.open("cat", cwd_from_tab="1"))["cwd"] == "/usr"
    daemon.type("1", "\r")
    daemon.wait_tab("1", password_input=None)
