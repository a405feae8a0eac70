"""Tabs that the UI opens."""


def test_a_new_projects_shell_starts_at_the_size_of_its_pane(daemon, ui):
    daemon.write("shop/README", "")
    daemon.write(".bash_profile", "stty size > first-size")
    daemon.write(".bashrc", "stty size > first-size")
    ui.command(" New project\r")
    ui.wait_text("New project in")
    ui.type("/shop\r")
    ui.wait_focus("2")
    daemon.wait_tab("2", shell_state="at_prompt", cwd=str(daemon.home / "shop"))
    size = daemon.call("tab.dump", tab_id="2")
    assert size["cols"] > 100
    assert (daemon.home / "shop/first-size").read_text() == f"{size['rows']} {size['cols']}\n"
