import os
import re
import subprocess
import sys

import pytest

from roostd.terminal.osc import Command, Directory, Mark
from roostd.terminal.shell import integrate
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
@pytest.mark.parametrize("feature", ["marks", "cwd"])
def test_features_are_chosen_one_by_one(name, feature, tmp_path):
    with Shell(name, tmp_path, env={"ROOST_SHELL_FEATURES": f"title,{feature}"}) as shell:
        shell.run("true")
        assert bool(shell.marks()) == (feature == "marks")
        assert bool(shell.directories()) == (feature == "cwd")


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
        (["zsh"], {"ROOST_SHELL_FEATURES": "title"}),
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
