import shlex

import pytest

from roostd.brands import BRANDS
from roostd.features.resume import syntax
from roostd.features.resume.plan import plan_for_old_record
from roostd.terminal.command_lines import CommandLines


@pytest.mark.parametrize(
    ("command", "kept", "missing"),
    [
        ("codex --profile review fix", "--profile review", []),
        ("codex resume ID -c key=secret --sandbox=read-only", "--sandbox read-only", ["-c"]),
        ("codex --full-auto review", "", ["--full-auto"]),
        ("claude -c --disallowedTools 'Bash(rm *)' Ed", "--disallowedTools 'Bash(rm *)' Ed", []),
        ("claude --add-dir a 'fix the bug'", "", ["--add-dir"]),
        ("claude --settings '{\"env\": 1}' -r ID --restricted", "--restricted", ["--settings"]),
        ("claude --allowedTools 'Bash(mysql -pSEKRET03:*)'", "", ["--allowedTools"]),
        ("claude --allowedTools 'Bash(redis-cli -a sekret)'", "", ["--allowedTools"]),
        ("claude --allowedTools 'fix SEKRET04 please'", "", ["--allowedTools"]),
        ("claude --tools 'Bash(git log:*) Edit'", "--tools 'Bash(git log:*) Edit'", []),
        ("copilot -i hello --deny-url a.test b.test", "--deny-url a.test b.test", []),
        ("gemini --policy=p.toml --sandbox=false", "--policy p.toml --sandbox=false", []),
        ("pi -t read --api-key secret hello", "-t read", ["--api-key"]),
        ("opencode -c app --prompt hello", "app", []),
    ],
)
def test_arguments_are_kept_dropped_or_missed(command, kept, missing):
    name, *arguments = shlex.split(command)
    found = BRANDS[name].resume.sort(arguments)
    assert (found.kept, found.one_off) == (shlex.split(kept), False)
    assert [it.split()[-1] for it in found.missing] == missing


@pytest.mark.parametrize("command", ["claude -p hello", "codex -m o3 exec hello"])
def test_a_one_off_run(command):
    name, *arguments = command.split()
    assert BRANDS[name].resume.sort(arguments).one_off


@pytest.mark.parametrize("session", ["x';reboot;'", "--dangerously-skip-permissions", ""])
def test_a_session_id_is_only_an_id(session):
    assert not BRANDS["claude"].resume.can_resume(session)


@pytest.mark.parametrize(
    ("line", "words", "is_entangled"),
    [
        ("(cd a && X=1 frob ~/b \"$HOME c\" 'd;e')", ["frob", "/h/b", "/h c", "d;e"], False),
        ('frob "$(cat prompt)" # why', ["frob", None], False),
        ("frob | tee log", ["frob"], True),
        ("jailed; frob", ["frob"], True),
    ],
)
def test_a_line_is_read(line, words, is_entangled):
    call = syntax.read(line, {"HOME": "/h"}, ["frob"])
    assert (call.words, call.is_entangled) == (words, is_entangled)


def test_a_second_report_for_one_enter_is_not_believed():
    lines = CommandLines()
    lines.take_keys(b"\r\x1b[A\r")
    lines.take_unsigned("jail frob")
    assert lines.current.text == "jail frob"
    lines.take_unsigned("frob")
    assert lines.current is None


def test_an_old_record_runs_only_if_it_grants_nothing():
    assert not plan_for_old_record("claude --resume ID --model opus").missing
    assert plan_for_old_record("claude --resume ID --dangerously-skip-permissions").missing
