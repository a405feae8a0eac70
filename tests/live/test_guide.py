"""docs/guide.md, block by block, with the real Claude Code."""

import json
import re

from tests.harness.live import Network
from tests.harness.machine import REPOSITORY, program, wait_for
from tests.harness.menus import dialog_in

GUIDE = (REPOSITORY / "docs/guide.md").read_text()
# What the mock model has each agent run.
WORK = '#!/bin/sh\necho work >> "$(git branch --show-current).txt"; git add -A; git commit -qm work'
SERVER = "http://127.0.0.1:7667"


def test_the_guide_as_written(machine):
    start, answer, review, merge, phone = re.findall(r"```sh\n(.*?)```", GUIDE, re.S)
    project = machine.home / "project"
    machine.write(".local/bin/work", WORK, 0o755)
    machine.write(".gitconfig", "[user]\nname = a\nemail = a@example.test\n")
    Network(machine, command="work").join(machine, "claude")
    machine.run("git", "-C", project, "commit", "--allow-empty", "-m", "first")

    def run(block):
        return machine.run("sh", "-ec", f"cd project\n{block}").stdout

    def curl(path, *options):
        """The server is in the agents' network namespace."""
        return machine.run(program("curl"), "-s", SERVER + path, *options, check=False).stdout

    def post(action, **body):
        headers = ("-H", f"Origin: {SERVER}", "-H", "Content-Type: application/json")
        return curl(f"/api/{action}", *headers, "-b", "jar", "-c", "jar", "-d", json.dumps(body))

    tabs = run(start.replace('and commit"', 'and commit MOCK_TOOL"')).split()
    assert len(tabs) == 3
    for tab in tabs:
        dialog_in(machine, tab, command="work")
    assert run("roost inbox").count("Needs permission to use Bash: work") == 3
    assert re.findall(r"chose \d\. (\w+)", run(answer)) == ["Yes", "Yes", "No"]

    reviewed = run(review)
    assert "Tool finished." in reviewed and "+++ b/login.txt" in reviewed
    run(merge)
    assert [path.name for path in project.glob("*.txt")] == ["login.txt"]
    assert sorted(it.name for it in project.with_suffix(".worktrees").iterdir()) == [
        "docs",
        "export",
    ]

    machine.configure("\n".join(re.findall(r"^    (web.* = .*)", GUIDE, re.M)))
    code = re.search(r"^ +(\w{4}-\w{4})$", run(phone), re.M)[1]
    wait_for(lambda: curl("/"), machine.log)
    assert "device" in json.loads(post("pair", code=code, name="phone"))
    assert "error" not in json.loads(post("prompt", token="a" * 32, ref=tabs[1], text="Go on"))
    assert run("roost wait-done export --turn 2 && roost read export").endswith("Mock reply.\n")
