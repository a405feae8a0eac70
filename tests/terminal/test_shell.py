import os
import re
import subprocess
import sys

import pytest

from roostd.terminal.environment import tab_environment
from roostd.terminal.osc import Command, Directory, Mark, Title
from roostd.terminal.shell import FEATURES, RESOURCES_DIR, integrate
from tests.terminal.programs import Program, clean_environment, find

PROMPT = "ready>"
each_shell = pytest.mark.parametrize("name", ["bash", "zsh"])


class Shell(Program):
    """A shell whose rc file sets PROMPT as its prompt."""

    def __init__(self, name, home, rc="", *, arguments=(), env=None, integrated=True):
        path = find(name)
        if sys.platform == "darwin" and path == "/bin/bash":
            pytest.skip("Apple's bash is not integrated")
        (home / f".{name}rc").write_text(f"PS1='{PROMPT}'\n{rc}\n")
        # Ubuntu's zshrc would spend a second on completions.
        env = {**clean_environment(home), "skip_global_compinit": "1", **(env or {})}
        argv = [path, *arguments]
        super().__init__(*(integrate(argv, env) if integrated else (argv, env)))

    def __enter__(self):
        try:
            self.wait_until(lambda: PROMPT in self.text())
        except BaseException:
            self.__exit__()
            raise
        return self

    def run(self, command):
        prompts = self.text().count(PROMPT)
        self.type(command.encode() + b"\r")
        self.wait_until(lambda: self.text().count(PROMPT) > prompts)

    def marks(self):
        return [event.body for event in self.events if isinstance(event, Mark)]

    def directories(self):
        return [event.path for event in self.events if isinstance(event, Directory)]

    def titles(self):
        return [event.text for event in self.events if isinstance(event, Title)]

    def reports(self):
        return [event for event in self.events if isinstance(event, Command)]


IN_A_TAB = {"ROOST_TAB_ID": "1", "ROOST_RESOURCES_DIR": str(RESOURCES_DIR)}
STOCK_PROMPT = {"bash": r"\s-\v\$ ", "zsh": "%m%# "}


def source_line(name):
    return f'source "$ROOST_RESOURCES_DIR/shell-integration/roost.{name}"'


HOSTILE_RC = {
    "bash": "set -u; PS0=; unset PROMPT_COMMAND; PROMPT_COMMAND=true; alias printf=false",
    "zsh": "setopt no_unset ksh_arrays; precmd_functions=(); preexec_functions=()",
}


@each_shell
@pytest.mark.parametrize("hostile", [False, True])
def test_marks_surround_each_command(name, hostile, tmp_path):
    with Shell(name, tmp_path, HOSTILE_RC[name] if hostile else "") as shell:
        shell.run("true")
        shell.run("(exit 7)")
        shell.run("")
        assert shell.marks() == ["D;0", "C", "D;0", "C", "D;7", "D;7"]
        assert shell.text().split() == [f"{PROMPT}true", f"{PROMPT}(exit", "7)", PROMPT, PROMPT]


@each_shell
def test_redrawing_the_prompt_emits_no_mark(name, tmp_path):
    with Shell(name, tmp_path) as shell:
        shell.type(b"\x0cdrawn")
        shell.wait_until(lambda: "drawn" in shell.text())
        assert shell.output.count(PROMPT.encode()) == 2
        assert shell.marks() == ["D;0"]


@pytest.mark.parametrize(
    ("name", "rc"),
    [
        ("bash", f"PROMPT_COMMAND='echo hook=$?'; PS1='prompt=$? {PROMPT}'"),
        ("zsh", f"f() {{ echo hook=$? }}; precmd_functions=(f); PS1='prompt=%? {PROMPT}'"),
    ],
)
def test_the_users_hook_and_prompt_see_the_status_even_after_a_reload(name, rc, tmp_path):
    with Shell(name, tmp_path, rc) as shell:
        shell.run("(exit 3)")
        assert "hook=3\nprompt=3" in shell.text()
        shell.run(f"PS0=; source ~/.{name}rc")
        shell.run("(exit 4)")
        assert "hook=4\nprompt=4" in shell.text()
        assert shell.marks()[-2:] == ["C", "D;4"]


@each_shell
def test_the_directory_is_reported_whatever_its_name(name, tmp_path):
    odd = tmp_path / "odd %41 é?#;\x07\x1b\n\\e"
    odd.mkdir()
    with Shell(name, tmp_path) as shell:
        shell.run("cd odd*")
        assert shell.directories() == [str(tmp_path), str(odd)]


@each_shell
@pytest.mark.parametrize("feature", ["marks", "cwd", "title", "ssh-env"])
def test_features_are_chosen_one_by_one(name, feature, tmp_path):
    with Shell(name, tmp_path, env={"ROOST_SHELL_FEATURES": f"prompt, no-{feature}"}) as shell:
        shell.run("typeset -f ssh")
        assert bool(shell.marks()) == (feature != "marks")
        assert bool(shell.directories()) == (feature != "cwd")
        assert bool(shell.titles()) == (feature != "title")
        assert ("SendEnv" in shell.text()) == (feature != "ssh-env")


@each_shell
@pytest.mark.parametrize("integrated", [True, False])
def test_an_rc_file_may_source_the_script_and_nothing_is_doubled(name, integrated, tmp_path):
    rc = f"set -a; {HOSTILE_RC[name]}\n{source_line(name)}\n{source_line(name)}"
    with Shell(name, tmp_path, rc, env=IN_A_TAB, integrated=integrated) as shell:
        shell.run(source_line(name))
        shell.run("env >| seen; (exit 7)")
        assert shell.marks() == ["D;0", "C", "D;0", "C", "D;7"]
        assert (shell.directories(), shell.titles()) == ([str(tmp_path)] * 3, ["~"] * 3)
        assert [bool(report.key) for report in shell.reports()] == [True] * 2 * integrated
    assert not re.search("__roost|FUNC_ssh", (tmp_path / "seen").read_text())


@each_shell
def test_the_script_does_nothing_outside_a_tab(name, tmp_path):
    env = {**IN_A_TAB, "ROOST_TAB_ID": ""}
    with Shell(name, tmp_path, source_line(name), env=env, integrated=False) as shell:
        shell.run("typeset -f ssh")
        assert not shell.events and "SendEnv" not in shell.text()


@each_shell
def test_the_title_is_the_directory(name, tmp_path):
    home, beside = tmp_path / "me", tmp_path / "me2"
    (home / "a\x07b").mkdir(parents=True)
    beside.mkdir()
    with Shell(name, home) as shell:
        shell.run("cd a*")
        shell.run("cd ../../me2")
        assert shell.titles() == ["~", "~/a?b", str(beside)]


@each_shell
@pytest.mark.parametrize("features", ["", "no-prompt"])
def test_a_stock_prompt_is_replaced(name, features, tmp_path):
    rc = f"PS1='{STOCK_PROMPT[name]}'; ROOST_SHELL_FEATURES={features}; echo '{PROMPT}'"
    with Shell(name, tmp_path, rc) as shell:
        shell.wait_until(shell.marks)
        shell.run("printf %s \"$PS1\" >| seen; echo ready'>'")
    assert ((tmp_path / "seen").read_text() == STOCK_PROMPT[name]) == bool(features)


@each_shell
@pytest.mark.parametrize(
    ("rc", "first", "shadowed"),
    [
        ("", "-o|SendEnv COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION FORCE_HYPERLINK", set()),
        ('ssh() { command ssh mine "$@"; }', "mine", {"ssh"}),
    ],
)
def test_ssh_sends_the_terminals_variables_unless_wrapped(name, rc, first, shadowed, tmp_path):
    fake = tmp_path / "ssh"
    fake.write_text('#!/bin/sh\nIFS="|"; echo "$*"\n')
    fake.chmod(0o755)
    with Shell(name, tmp_path, f"PATH=$HOME:$PATH\n{rc}") as shell:
        shell.run("ssh box 'a b'")
        assert f"{first}|box|a b" in shell.text()
        assert shell.reports()[0].shadowed == shadowed


def test_the_resources_directory_is_read_at_each_use(monkeypatch, tmp_path):
    monkeypatch.setattr("roostd.terminal.shell.RESOURCES_DIR", tmp_path)
    env = tab_environment({}, "1", "/", "socket", "hook")
    assert env["ROOST_RESOURCES_DIR"] == str(tmp_path)
    assert integrate(["zsh"], env)[1]["ZDOTDIR"] == str(tmp_path / "zsh")


@each_shell
@pytest.mark.parametrize("arguments", [[], ["-l"]])
@pytest.mark.parametrize("own_variables", [False, True])
def test_start_up_is_as_without_integration(name, arguments, own_variables, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    files = ".zshenv .zprofile .zshrc .zlogin .bash_login .profile env.sh"
    for folder in (tmp_path, elsewhere):
        for file in files.split():
            script = f"typeset order=\"$order {folder.name}/{file}\"; PS1='{PROMPT}'\n"
            (folder / file).write_text(script)
    env = {"ZDOTDIR": str(elsewhere), "ENV": str(tmp_path / "env.sh"), "HISTFILE": "/dev/null"}
    options = "shopt; set -o" if name == "bash" else "setopt"

    def observe(integrated):
        with Shell(
            name,
            tmp_path,
            'typeset order="$order rc"; set -a',
            arguments=arguments,
            env=env if own_variables else {},
            integrated=integrated,
        ) as shell:
            shell.run(f"{{ echo $order; echo $HISTFILE; env | sort; {options}; }} >| seen")
            assert bool(shell.marks()) == integrated
        return (tmp_path / "seen").read_text().splitlines()

    usual = observe(False)
    assert usual[0]
    assert observe(True) == usual


def test_bash_keeps_its_history_in_the_usual_file(tmp_path):
    (tmp_path / ".bash_history").write_text("echo earlier\n")
    with Shell("bash", tmp_path) as shell:
        shell.run("!!")
        shell.type(b"exit\r")
        shell.wait_for_exit()
    assert (tmp_path / ".bash_history").read_text() == "echo earlier\necho earlier\nexit\n"


def test_fish_marks_its_own_prompts(tmp_path):
    fish, env = find("fish"), clean_environment(tmp_path)
    version = subprocess.run([fish, "--version"], env=env, capture_output=True, text=True).stdout
    if int(re.search(r"\d+", version)[0]) < 4:
        pytest.skip("fish emits marks from version 4")
    # Or it starts generating completions in the background.
    os.makedirs(tmp_path / ".cache/fish/generated_completions")

    with Program(*integrate([fish], env)) as shell:

        def marks():
            return [event.body for event in shell.events if isinstance(event, Mark)]

        shell.wait_until(marks)
        shell.type(b"false\r")
        shell.wait_until(lambda: "D;1" in marks())
        assert re.match(r"A[AB]*CD", "".join(mark[0] for mark in marks()))
        assert Directory(str(tmp_path)) in shell.events


@pytest.mark.parametrize(
    ("argv", "env"),
    [
        ([], {}),
        (["fish"], {}),
        (["sh"], {}),
        (["zsh", "-c", "true"], {}),
        (["bash", "--norc"], {}),
        (["bash"], {"POSIXLY_CORRECT": "1"}),
        (["zsh"], {"ROOST_SHELL_INTEGRATION": "0"}),
        (["zsh"], {"ROOST_SHELL_FEATURES": ",".join(f"no-{name}" for name in FEATURES)}),
    ],
)
def test_anything_else_is_left_alone(argv, env):
    assert integrate(list(argv), dict(env)) == (argv, env)


def test_apples_bash_is_left_alone(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert integrate(["/bin/bash"], {}) == (["/bin/bash"], {})
    assert "--posix" in integrate(["/opt/homebrew/bin/bash"], {})[0]


@each_shell
def test_the_command_line_is_reported_with_its_aliases_and_functions(name, tmp_path):
    line = "cd . && short 'é;%41' && mine"
    with Shell(name, tmp_path, "alias short=true; mine() { :; }") as shell:
        shell.run(line)
        (report,) = (event for event in shell.events if isinstance(event, Command))
        assert (report.line, report.shadowed, report.is_fresh) == (line, {"short", "mine"}, True)
        shell.run("env >| seen")
    assert report.key not in (tmp_path / "seen").read_text()
