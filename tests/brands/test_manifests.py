"""The manifest format, and that one file is all that a brand needs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec import inspect

from roostd import brands
from roostd.brands import BRANDS, Brand, payload
from roostd.brands.registry import Catalog
from roostd.core.hook import Moment
from tests.harness.machine import REPOSITORY
from tests.harness.steady import copy_package

MANIFESTS = Path(brands.__file__).with_name("manifests")
PAGE = (REPOSITORY / "docs/brands.md").read_text()
FROB = re.findall(r"```toml\n(.*?)```", PAGE, re.S)[0]
LEAST = 'name = "frob"\ntitle = "Frob"\nprograms = ["frob"]\n'


def with_frob(folder, text):
    return Catalog({folder / "frob.toml": text.encode()}).brands["frob"]


def python(home, code, *arguments):
    env = {"HOME": str(home), "PATH": os.defpath}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=home, env=env, input="{}", capture_output=True, text=True)


def test_the_order_of_the_key():
    assert " ".join(list(BRANDS)[:8]) == "claude codex grok cursor opencode copilot pi gemini"
    assert {path.stem for path in MANIFESTS.iterdir()} == set(BRANDS)


def test_one_added_file_gives_a_brand_that_the_commands_wire(tmp_path):
    # Python looks in the current directory first.
    copy_package(tmp_path)
    (tmp_path / "roostd/brands/manifests/frob.toml").write_text(FROB)
    settings = tmp_path / ".frob/settings.json"
    settings.parent.mkdir()
    settings.write_text("{ }")

    def roostctl(*arguments):
        done = python(tmp_path, "from roostd.cli.main import *; exit(roostctl())", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    roostctl("agent", "install", "frob")
    assert "agent-hook frob " in json.dumps(json.loads(settings.read_text())["hooks"]["Stop"])
    assert "agent.frob.wired: wired@" in roostctl("doctor")
    roostctl("agent", "uninstall", "frob")
    assert settings.read_text() == "{ }"


def test_a_brand_with_claudes_shape_is_read_with_no_code(tmp_path):
    frob = with_frob(tmp_path, FROB)
    fields = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "done"}
    hook = payload.read_hook(frob, fields, "")
    assert (hook.moment, hook.source, hook.title, hook.reply) == (
        Moment.STOP,
        "frob",
        "Frob",
        "done",
    )
    assert frob.resume.kept(["frob", "--model", "m", "a prompt"]) == ["--model", "m"]
    assert frob.account_variables == ("FROB_HOME",)


def test_three_fields_are_enough(tmp_path):
    frob = with_frob(tmp_path, LEAST)
    assert (frob.wiring(None), frob.resume.can_resume("s")) == ([], False)
    assert payload.read_hook(frob, {"hook_event_name": "Stop", "session_id": "s"}, "") is None


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("/opt/bin/frob", "line 3: `programs`: '/opt/bin/frob' would never match"),
        ("python -m frob", "line 3: `programs`: 'python -m frob' would never match"),
        ("claude", "claude, frob each have 'claude' in `programs`; it runs as claude"),
    ],
)
def test_doctor_names_a_program_that_would_not_be_this_brand(tmp_path, program, said):
    (folder := tmp_path / ".config/roost/agents").mkdir(parents=True)
    (folder / "frob.toml").write_text(LEAST.replace('["frob"]', f'["{program}"]'))
    done = python(tmp_path, "from roostd.cli.main import *; exit(roostctl())", "doctor")
    assert said in done.stdout


def test_a_resume_keeps_no_prompt_and_no_secret():
    argv = ["claude", "--api-key", "secret", "--model=opus", "fix it", "--", "--effort", "max"]
    assert BRANDS["claude"].resume.kept(argv) == ["--model", "opus"]


def test_the_page_has_every_field():
    def fields(kind):
        for field in getattr(kind, "fields", ()):
            yield field.name
            yield from fields(field.type)
        inner = [getattr(kind, name, None) for name in ("item_type", "value_type")]
        for part in filter(None, [*getattr(kind, "types", ()), *inner]):
            yield from fields(part)

    names = set(fields(inspect.type_info(Brand)))
    assert [name for name in names if not re.search(rf"[`.\[]{name}[`.\]]", PAGE)] == []


@pytest.mark.parametrize(
    "command", ["roost ls --help", "roostctl agent-hook claude", "roostctl tab list"]
)
def test_a_quick_command_loads_no_manifest(tmp_path, command):
    code = """
import atexit, sys
from roostd.cli.main import run
atexit.register(lambda: print("loaded:", "roostd.brands" in sys.modules))
run(sys.argv[1], sys.argv[2:])
"""
    assert python(tmp_path, code, *command.split()).stdout.endswith("loaded: False\n")
