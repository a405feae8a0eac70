"""The manual is checked against the code, and its examples run."""

import re
import sys

import pytest

from docs.generate import pages
from roostd.cli.main import COMMANDS, verbs_of
from tests.harness.machine import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
SOURCE = "\n".join(
    path.read_text() for path in (REPOSITORY / "roostd").rglob("*.py") if path.name != "settings.py"
)
# The fan-out example needs real agents: see tests/live/test_driving.py.
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.name != "automation.md"
    for number, (language, code) in enumerate(
        re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
    )
]


def test_the_generated_pages_are_current():
    for path, text in pages():
        assert path.read_text() == text, "run `python -m docs.generate`"


def test_the_config_page_has_every_key_and_no_other():
    read = set(re.findall(r'\.(?:flag|number|text)\(\s*"([a-z][a-zA-Z-]+|BRAND-[a-z-]+)"', SOURCE))
    listed = set(re.findall(r"^\| `([a-zA-Z-]+)`", (DOCS / "config.md").read_text(), re.M))
    assert read and read <= listed
    assert all(
        f'"{key}"' in SOURCE or f'"{key.removeprefix("reminders-")}"' in SOURCE for key in listed
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for program, word, second in re.findall(
        r"(?:`|^ *)(roost|roostctl) ([a-z][a-z-]+)( [a-z-]+)?", text, re.M
    ):
        names = verbs_of(program, word) if word in COMMANDS[program] else []
        assert word in names or word + second in names or (names and not second), (program, word)


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(daemon, language, code):
    argv = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    assert (
        daemon.run(*argv, code, check=False, **daemon.tab_env(daemon.open("cat"))).returncode == 0
    )
