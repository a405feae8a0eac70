"""Each saved screen reads as the state that its file's name begins with."""

import pytest

from roostd.brands import BRANDS, saved_screen
from roostd.brands.screen import read_screen
from tests.harness.machine import REPOSITORY

SCREENS = sorted((REPOSITORY / "tests/recordings").glob("*/screens/*.txt"))


def reading_of(path):
    brand = BRANDS[path.parts[-3].partition("-")[0]]
    return read_screen(brand.screen, *saved_screen.parse(path.read_text()))


@pytest.mark.parametrize("path", SCREENS, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_screen_reads_as_its_name_says(path):
    reading = reading_of(path)
    best = reading.best()
    assert (best.rule.state if best else "none") == path.stem.partition("-")[0], reading.findings


def test_every_pattern_compiles_and_every_id_is_unique():
    for brand in BRANDS.values():
        assert [rule.problem() for rule in brand.screen if rule.problem()] == []
        assert len({rule.id for rule in brand.screen}) == len(brand.screen), brand.name
