"""An agent gets a worktree, each turn's diff is that turn's file, and its work is merged once."""

import time
from itertools import count

from bench.soak.fleet import FINAL_REFUSALS, Activity, expect, persist, remove
from bench.soak.turns import Tab, see, take_turn
from roost_protocol import RoostError
from tests.features.test_worktrees import make_repository, sh
from tests.harness import scripted
from tests.hosts.conftest import fleet_tabs


class Worktrees(Activity):
    pause_seconds = 5

    def __init__(self, fleet, machine):
        self.fleet, self.machine = fleet, make_repository(scripted.install(machine))
        self.cwd, self.numbers, self.merged = str(machine.home / "r"), count(), ["first"]

    def step(self):
        branch = f"work-{next(self.numbers)}"
        tab = self.spawn(branch)
        files = [f"{branch}-a", f"{branch}-b"]
        for file in files:
            self.write(tab, file)
        sh(self.machine, f"git add -A; git commit -qm {branch}", f"r.worktrees/{branch}")
        squash = len(self.merged) % 2 == 0
        how = {"squash": True, "message": branch} if squash else {}
        self.fleet.call("worktree.merge", tab_id=tab.ref, branch=branch, **how)
        self.merged.append(branch)
        assert sh(self.machine, f"cat {' '.join(files)}").split() == files
        self.fleet.count("merges")
        remove(self.fleet.client, "tab.close", tab_id=tab.ref)
        remove(self.machine, "worktree.remove", cwd=self.cwd, branch=branch)
        self.check()

    def check(self):
        log = sh(self.machine, "git log --reverse --format=%s").split()
        assert log == self.merged, f"main has {log}, not {self.merged}"
        left = sh(self.machine, "git status -s; git branch --format='%(refname:short)'")
        assert left == "main", f"the repository was left with {left}"

    def spawn(self, branch):
        """A spawn has no token, so after a lost answer we look for its tab before asking again."""

        def tabs():
            trees = persist(self.machine, "worktree.list", cwd=self.cwd)["worktrees"]
            return [tab for it in trees if it["branch"] == branch for tab in it["tabs"]]

        def spawned():
            try:
                argv = [str(self.machine.bin / "agent")]
                self.machine.call("agent.spawn", argv=argv, cwd=self.cwd, worktree=branch)
            except RoostError as error:
                if error.code in FINAL_REFUSALS:
                    raise
                return bool(tabs()) or error.message
            return True

        def is_ready():
            if " ready" in "".join(self.fleet.call("tab.dump", tab_id=ref)["rows_text"]):
                return True
            # A crash may lose the screen's last moment, and this agent never redraws.
            listed = fleet_tabs(self.fleet.client).get(ref, {})
            return self.fleet.had_outage(began) and listed.get("hook_active", False)

        began = time.monotonic()
        expect(f"the spawn in {branch}", spawned, True)
        (tab_id,) = tabs()
        ref = self.fleet.ref(self.machine, tab_id)
        expect(f"tab {ref} is ready", is_ready, True)
        return Tab(self.machine, tab_id, ref)

    def write(self, tab, file):
        began = time.monotonic()
        take_turn(self.fleet, tab, f"run echo {file} >{file} # ")
        see(self.fleet, tab)
        try:
            final = FINAL_REFUSALS | {"failed"}
            diff = persist(self.fleet.client, "diff.get", final, tab_id=tab.ref, turn=tab.turns)
        except RoostError as error:
            if error.code not in ("failed", "not-found"):
                raise
            self.fleet.excuse("turn diffs missed", began, error.message)
            return
        found = [(it["path"], it["status"], it["added"]) for it in diff["files"]]
        if found == [(file, "added", 1)]:
            self.fleet.count("turn diffs")
        else:
            assert diff.get("warnings"), f"the diff of the turn that wrote {file} is {diff}"
            self.fleet.excuse("turn diffs with a warning", began, diff)
