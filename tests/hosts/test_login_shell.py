import shutil

import pytest

from roost_protocol import RoostError
from roostd.system import login_shell
from tests.harness.machine import program

RC_FILES = {
    "bash": ".bash_profile",
    "zsh": ".zshrc",
    "tcsh": ".tcshrc",
    "fish": ".config/fish/config.fish",
}
SHELLS = [name for name in RC_FILES if name != "fish" or shutil.which(name)]


def setting(shell, name, value):
    return f"setenv {name} {value}" if shell == "tcsh" else f"export {name}={value}"


@pytest.fixture
def login(tmp_path):
    def capture(shell, *lines, seconds=60):
        rc = tmp_path / RC_FILES[shell]
        rc.parent.mkdir(parents=True, exist_ok=True)
        rc.write_text("\n".join([setting(shell, "EARLY", "1"), *lines, ""]))
        ours = {"HOME": str(tmp_path), "SHELL": program(shell), "PATH": "/usr/bin:/bin", "OLD": "1"}
        found = login_shell.capture(ours, seconds)
        assert found.env["EARLY"] == "1"
        assert not {"OLD", "TMUX", "ZDOTDIR"} & found.env.keys()
        assert "roostd-login" not in str(found.env)
        return found

    return capture


@pytest.mark.parametrize("shell", SHELLS)
def test_rc_files_may_print_and_read(login, shell):
    value = "'a\\\nb=c'" if shell == "tcsh" else "'a\nb=c'"
    found = login(shell, "echo NOISE=1", "head -n 1", setting(shell, "LATE", value))
    assert (found.env["LATE"], found.doubt, found.env.get("NOISE")) == ("a\nb=c", "", None)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_that_takes_over_is_asked_too(login, shell, tmp_path):
    (tmp_path / ".bashrc").write_text("read answer; export LATE=2")
    found = login(shell, f"exec {program('bash')}")
    assert (found.env["LATE"], found.doubt) == ("2", "")


def test_a_multiplexer_is_not_started_from_within_one(login):
    found = login("bash", '[ -z "$TMUX" ] && exec tmux', "export LATE=2")
    assert (found.env["LATE"], found.doubt) == ("2", "")


@pytest.mark.parametrize(
    ("shell", "line"),
    [
        *((shell, line) for shell in ("bash", "zsh") for line in ("exit", "exec /bin/true")),
        *((shell, "exec tmux") for shell in SHELLS),
    ],
)
def test_leaving_early_gives_what_was_set_and_a_warning(login, shell, line):
    program("tmux")
    assert "leave it early" in login(shell, line).doubt


@pytest.mark.slow
def test_a_command_that_hangs_is_ended(login):
    found = login("bash", "sleep 1000", "export LATE=2", seconds=login_shell.LOGIN_SECONDS)
    assert found.env["LATE"] == "2"
    assert "sleep hung" in found.doubt


def test_a_shell_that_never_finishes_is_an_error(login):
    with pytest.raises(RoostError, match="ran for over"):
        login("bash", "kill -STOP $$", seconds=0.3)
