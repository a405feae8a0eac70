import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roostd.brands.base import SharedHooks, handler, hook_command
from roostd.wiring import engine, plan, trust
from tests.wiring.test_plan import only_adds, quickly

OURS = handler(hook_command("codex"))
THEIRS = handler("echo mine")
HOOKS = SharedHooks("hooks.json", {"SessionStart": OURS, "Stop": OURS})
FILE = '/h/é "x"/hooks.json'
TAKEN = json.dumps(f"{FILE}:stop:0:0", ensure_ascii=False)
STATES = [
    "",
    "[hooks]",
    "[hooks.state] # mine",
    '[hooks.state."k"]\ntrusted_hash = "x"',
    f'[hooks.state.{TAKEN}]\ntrusted_hash = "of a deleted hook"',
    '[hooks.state.a]\nenabled = false\n[other]\n[hooks.state.b]\ntrusted_hash = "x"',
    '[[hooks.Stop]]\nmatcher = ""',
    'hooks.state."k".trusted_hash = "x"',
    '[hooks]\nstate."k".trusted_hash = "x"',
    '[hooks.state]\n"k" = { trusted_hash = "x" }',
    "hooks = {}",
    "hooks = { Stop = [] }",
    "hooks = { state = { k = { enabled = true } } }",
    "hooks.state = { }",
    "[hooks]\nstate = {}",
]


@st.composite
def configs(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    parts = [
        pick("", "# state = {", "model='é'  # why", 'n = nan\ns = """\n[hooks.state]\n"""'),
        pick(*STATES),
        pick("", "\n[features]\n\thooks = true", "# end", "  "),
    ]
    text = "\n".join(filter(None, parts)) + pick("", "\n", "\n\n\n")
    return pick("", "\ufeff") + text.replace("\n", pick("\n", "\r\n"))


def state(text):
    return tomllib.loads(text.removeprefix("\ufeff")).get("hooks", {}).get("state", {})


def follow(toml, old, new):
    return trust.reach(toml, trust.goal(HOOKS, old, new, FILE), lambda name: True)


@settings(quickly, max_examples=200)
@given(configs())
def test_install_only_adds_and_uninstall_restores(old):
    wired = plan.wire(None, HOOKS)
    new = follow(old, None, wired)
    assert state(new)[f"{FILE}:stop:0:0"] == {"trusted_hash": trust.digest("Stop", OURS)}
    assert only_adds(old, new)
    assert follow(new, wired, wired) == new
    assert follow(new, wired, None) == old


@pytest.mark.parametrize("old", ["", "\n", "\ufeff", "\r\n"])
def test_a_blank_file_comes_back(old):
    wired = plan.wire(None, HOOKS)
    assert follow(follow(old, None, wired), wired, None) == old


def test_the_hash_is_the_one_that_codex_computes():
    expected = "sha256:31dee24102c818f4b6059515007effb7fc3c4cf49a6580b59eef395ddb03eb53"
    assert trust.digest("Stop", handler("roostd hook codex")) == expected


@pytest.fixture
def codex(machine):
    (machine.home / ".codex").mkdir()
    return machine.home / ".codex"


def add_their_hook(codex, at):
    document = json.loads((codex / "hooks.json").read_text())
    document["hooks"]["Stop"].insert(at, {"hooks": [THEIRS]})
    (codex / "hooks.json").write_text(json.dumps(document))


def test_keys_follow_a_shifted_index_and_a_moved_home(codex, monkeypatch):
    engine.install(["codex"])
    before = state((codex / "config.toml").read_text())
    add_their_hook(codex, 0)
    moved = codex.rename(codex.with_name("moved"))
    codex.symlink_to(moved)
    monkeypatch.setenv("CODEX_HOME", str(codex))
    assert engine.ensure(startup=True).refreshed == ["codex"]
    assert state((moved / "config.toml").read_text()) == {
        key.replace(str(codex), str(moved)).replace(":stop:0", ":stop:1"): entry
        for key, entry in before.items()
    }


def test_uninstall_moves_the_users_keys_with_their_hooks(codex):
    engine.install(["codex"])
    toml, key = codex / "config.toml", f"{codex}/hooks.json:stop:%d:0"
    for at in (1, 2):
        add_their_hook(codex, at)
        toml.write_text(f"{toml.read_text()}\n{trust.table(key % at, str(at))}\n")
    engine.uninstall(["codex"])
    assert state(toml.read_text()) == {key % at: {"trusted_hash": str(at + 1)} for at in (0, 1)}


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [("", 0o444, "read-only"), ("a = ", 0o600, "not valid TOML"), ("hooks = 1", 0o600, "shape")],
)
def test_no_hooks_are_left_without_their_trust(codex, text, mode, cause):
    (codex / "config.toml").write_text(text)
    (codex / "config.toml").chmod(mode)
    (codex / "hooks.json").write_text("{ }")
    (failure,) = engine.install(["codex"]).errors
    assert cause in failure.error
    assert trust.digest("Stop", OURS) in failure.error
    assert [(codex / name).read_text() for name in ("hooks.json", "config.toml")] == ["{ }", text]
