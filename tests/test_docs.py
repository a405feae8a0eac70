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
# Those of two pages need real agents: see test_driving.py and test_guide.py in tests/live/.
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.name not in ("automation.md", "guide.md")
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


def assert_exists(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    assert target.exists(), link
    if anchor:
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
        assert anchors.count(anchor) == 1, link


def test_the_pages_that_messages_name_exist():
    links = re.findall(r"docs/([a-z-]+\.md)", SOURCE)
    links += re.findall(r'"([a-z-]+\.md#[a-z-]+)"', SOURCE)
    assert "hooks.md#consent" in links
    for link in links:
        assert_exists(link, DOCS / "cli.md")


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([a-z-]+\.md)\)", PAGES[0].read_text().partition("## Manual")[2])
    assert sorted(listed) == [page.name for page in PAGES[1:]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!https:)([^)]+)", text):
        assert_exists(link, page)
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
