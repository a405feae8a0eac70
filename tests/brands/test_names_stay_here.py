"""Whatever differs by brand is a field of its manifest, so no other file names one."""

import re

from roostd.brands import BRANDS
from tests.harness.machine import REPOSITORY

WORDS = {word for brand in BRANDS.values() for word in (brand.name, *brand.programs)} - {"cursor"}
LOWER = "|".join(map(re.escape, WORDS))
CAPITALISED = "|".join(re.escape(word.capitalize()) for word in WORDS)
NAME = re.compile(
    # Underscores and capitals part words too, as in `CODEX_HOME` and `CodexTrust`.
    rf"(?<![A-Za-z])(?i:{LOWER})(?![A-Za-z])|(?:{CAPITALISED}|OpenCode)(?![a-z])"
    # The terminal has a cursor too. The brand is a proper noun, a directory or its variables.
    r"|(?<=[a-z,] )(?<!class )Cursor(?='s| [a-z])|[/\"']\.cursor\b|CURSOR_(AGENT|CONFIG|TRACE)"
    r"|(source|brand|agent|name) [=!]= \"cursor\"|BRANDS\[\"cursor\"]"
)


def test_the_pattern_tells_a_brand_from_other_words():
    brands = ["CodexTrust", "PI_SESSION", "gx.remote", "as Cursor does", 'source == "cursor"']
    assert all(map(NAME.search, brands))
    assert not any(map(NAME.search, ["pid", "API", "PIPE", "screen.cursor()", "the cursor"]))


def test_no_file_outside_brands_names_one():
    found = [
        f"{name}:{number}: {line.strip()}"
        for folder in ("roostd", "protocol", "remote")
        for path in (REPOSITORY / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
        if not (name := str(path.relative_to(REPOSITORY))).startswith("roostd/brands/")
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1)
        if NAME.search(line)
    ]
    assert not found, "\n".join(found)
