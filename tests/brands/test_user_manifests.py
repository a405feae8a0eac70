"""The user's manifests: what they add and override, and how their mistakes are named."""

import os
from pathlib import Path

import pytest

from roostd.brands import BRANDS, user_files
from roostd.brands.registry import BUILT_IN, Catalog
from roostd.brands.user_brands import load

LEAST = 'name = "frob"\ntitle = "Frob"\nprograms = ["frob"]\n'
HOOKED = 'payload.like = "claude"\n'


def rule(name, *lines):
    return "\n".join(["[[screen]]", f'id = "{name}"', *lines, ""])


READY = rule("idle", 'state = "ready"', "all = ['^> $']")


def catalog(**files):
    return Catalog({Path(f"{name}.toml"): text.encode() for name, text in files.items()})


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copy_of_a_built_in_manifest_changes_nothing(name):
    found = catalog(**{name: BUILT_IN.texts[name]})
    assert (found.problems, found.users[name]) == ([], BRANDS[name])


def test_an_override_changes_only_its_fields_and_only_its_brand():
    found = catalog(claude='title = "Mine"\npayload.events.Stop.reply = "{said}"')
    claude, stop = found.brands["claude"], found.brands["claude"].payload.events["Stop"]
    assert (claude.title, claude.resume) == ("Mine", BRANDS["claude"].resume)
    assert (stop.moment, stop.reply) == ("stop", "{said}")
    assert found.brands["codex"] == BRANDS["codex"]


def test_rules_are_joined_by_id_and_a_bad_one_costs_only_itself():
    rules = [{"id": it, "state": "working", "all": [it]} for it in ("one", "two", "three")]
    ours = {"frob": {"name": "frob", "title": "Frob", "programs": ["frob"], "screen": rules}}
    text = rule("one", "all = ['mine']") + rule("two", "disabled = true")
    text += rule("three", "all = [", "  'fine',", "  '(open',", "]") + READY
    text += rule("thre", "disabled = true")
    brands, problems = load({Path("frob.toml"): text.encode()}, ours)
    assert [(it.id, it.state, *it.all) for it in brands["frob"].screen] == [
        ("idle", "ready", "^> $"),
        ("one", "working", "mine"),
        ("three", "working", "three"),
    ]
    assert [it.line for it in problems] == [11, 18]
    assert "'(open' is not a regular" in problems[0].cause and "`three`?" in problems[1].cause


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("resume.valeud = []", "did you mean `valued`?"),
        ('[payload.events.Stop]\nreply = ""\nmoment = "halt"', "no moment 'halt'; it takes one of"),
        ('payload.like = "nobody"', "no brand 'nobody'"),
        ('payload.like = "frob"', "circle"),
        ('payload.metadata_at = ["begin"]', "no moment 'begin'"),
        ('terminal.ends_turns_with_idle = "yes"', "true or false, not 'yes'"),
        ('version_programs = "frob"', "a list in [brackets]"),
        ("payload = 3", "a table, not 3"),
        ("[screen]", "[[double-bracketed]]"),
        ("[resume]\norder = 3", "above the first [table]"),
        ('notes = "\\d"', "single quotes"),
        ("notes = “x”", "straight quotes"),
        ('adapter = "..os"', "roostd ships no '..os'"),
        ('plugins = [{ file = "a.js", source = "/etc/passwd" }]', "roostd ships no"),
        (HOOKED + 'hooks.file = "../.bashrc"', "stays in its folder"),
        (HOOKED + 'hooks.file = "~/.frob/settings.json"', "stays in its folder"),
        ('skills_dir = "/tmp"', "stays in its folder"),
        ('config_dirs = [".frob"]', "must start with"),
        ('mcp.file = "{CONFIG}/../x.json"', "no `..`"),
        ('hooks.file = "settings.json"', "add `payload.like`"),
        (HOOKED + 'hooks = { file = "a", events = ["Stpo"] }', "did you mean `Stop`?"),
        ('hooks.file = "a"\npayload.events."it\'s".moment = "stop"', "one plain word"),
        (HOOKED + 'hooks = { file = "a", handler.command = "true" }', '"{command}"'),
        ('tab.not_inherited = ["*"]', "not a regular expression"),
        ('tab.always_set = ["A=B"]', "not a variable's name"),
        ('tab.script = { variable = "A", key = "b" }', "[[plugins]]"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_the_rest_load(lines, complaint):
    found = catalog(frob=LEAST + lines, other=LEAST.replace("frob", "other"))
    (problem,) = found.problems
    assert str(problem).startswith(f"frob.toml, line {4 + lines.count(chr(10))}: ")
    assert complaint in problem.cause and list(found.users) == ["other"]


def test_an_unclosed_list_is_named_where_it_opens():
    (problem,) = catalog(frob=LEAST + 'config_dirs = ["/a"\n\n' + READY).problems
    assert problem.line == 4


def test_a_broken_override_leaves_the_built_in_brand():
    found = catalog(claude='title = "Mine"\nprogrms = []')
    assert found.brands["claude"] == BRANDS["claude"] and "built-in" in str(found.problems[0])


@pytest.mark.parametrize(
    ("file", "name", "becomes"),
    [
        *[("frob", None, "frob"), ("Frob", "FROB", "frob"), ("my agent", "frob", "frob")],
        *[("mine", "claude", None), ("claude", "mine", None), ("my agent", None, None)],
        *[("frob", "a'; b", None), ("off", None, None), ("manual", None, None)],
    ],
)
def test_the_name_and_the_files_name(file, name, becomes):
    found = catalog(**{file: LEAST.replace('name = "frob"', f'name = "{name}"' if name else "")})
    assert (list(found.users), len(found.problems)) == (([becomes], 0) if becomes else ([], 1))


def test_a_stray_copy_and_a_verb_of_its_own_are_ignored():
    found = catalog(copy=LEAST.replace("Frob", "Old"), frob=LEAST + "own_verb = true")
    assert (found.users["frob"].title, found.users["frob"].own_verb) == ("Frob", False)
    assert len(found.problems) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(encoding):
    text = LEAST.replace("Frob", "Frob\xa0é") + 'config_dirs = ["~/.frob2"]\n' + READY
    found = Catalog({Path("frob.toml"): text.replace("\n", "\r\n").encode(encoding)})
    assert found.users == catalog(frob=text).users
    assert found.users["frob"].config_dir({}, Path("/h")) == Path("/h/.frob2")


def test_what_is_no_manifest_hangs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (folder := tmp_path / "roost/agents").mkdir(parents=True)
    os.mkfifo(folder / "a.toml")
    (folder / "b.toml").symlink_to("gone")
    (folder / ".#b.toml").symlink_to("an editor's lock")
    (folder / "c.toml").write_bytes(b"\ntitle = '\xe9'")
    (folder / "d.toml").write_text("#" * (user_files.MAX_FILE_BYTES + 1))
    (folder / "e.toml.txt").write_text(LEAST)
    causes = ["regular file", "does not exist", "line 2: it is not UTF-8", "larger", "rename"]
    for problem, cause in zip(Catalog(user_files.read()).problems, causes, strict=True):
        assert cause in str(problem)
