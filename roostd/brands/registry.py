"""Every brand by its name. A built-in manifest is read when it is first needed."""

import tomllib
from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

from roostd.brands import manifest, user_files
from roostd.brands.base import Brand, Json
from roostd.brands.user_files import Contents, Problem

MANIFESTS = Path(__file__).with_name("manifests")

T = TypeVar("T")


class BuiltIn(Mapping[str, Json]):
    """Our manifests. What has been read is kept, since the installation may be moved later."""

    def __init__(self) -> None:
        self._parsed: dict[str, Json] = {}

    @cached_property
    def texts(self) -> dict[str, str]:
        return {path.stem: path.read_text("utf-8") for path in MANIFESTS.glob("*.toml")}

    def __getitem__(self, name: str) -> Json:
        if name not in self._parsed:
            self._parsed[name] = tomllib.loads(self.texts[name])
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __len__(self) -> int:
        return len(self.texts)


BUILT_IN = BuiltIn()


@cache
def built_in(name: str) -> Brand:
    return manifest.build(BUILT_IN[name], BUILT_IN)


def with_own_verb() -> list[Brand]:
    """For a list of commands, which should not cost a parse of every manifest."""
    found = (built_in(name) for name, text in BUILT_IN.texts.items() if "own_verb" in text)
    return [brand for brand in found if brand.own_verb]


class Catalog:
    """The brands, given these files of the user's. It never changes, so threads can share it."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.users: dict[str, Brand] = {}
        self.problems: list[Problem] = []
        if contents:
            from roostd.brands.user_brands import load  # Most commands never need it.

            self.users, self.problems = load(contents, BUILT_IN)

    def find(self, name: str) -> Brand | None:
        return self.users.get(name) or (built_in(name) if name in BUILT_IN.texts else None)

    @cached_property
    def brands(self) -> dict[str, Brand]:
        found = {name: built_in(name) for name in BUILT_IN} | self.users
        return dict(sorted(found.items(), key=lambda it: (it[1].order, it[0])))


class Registry(Mapping[str, Brand]):
    """A command reads the user's files once. The daemon `adopt`s them anew when they change."""

    def __init__(self) -> None:
        self._catalog: Catalog | None = None
        self._former: dict[str, Brand] = {}

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = Catalog(user_files.read())
        return self._catalog

    @property
    def default(self) -> str:
        """For examples, and for a command that is given no brand."""
        return next(iter(self))

    def adopt(self, catalog: Catalog) -> None:
        former = [*self._former.items(), *(self._catalog.users.items() if self._catalog else ())]
        self._former, self._catalog = dict(former[-2 * user_files.MAX_FILES :]), catalog

    def derived(self, compute: Callable[[], T]) -> Callable[[], T]:
        """Decorates a function of the brands, to keep its result until they change."""
        of_catalog = lru_cache(1)(lambda _: compute())
        return lambda: of_catalog(self.catalog)

    def __getitem__(self, name: str) -> Brand:
        """Unlike `get` and `in`, it finds one that has been removed, for work that is under way."""
        return self.catalog.find(name) or self._former[name]

    def get(self, name: str, default: None = None) -> Brand | None:  # type: ignore[override]
        return self.catalog.find(name)

    def __contains__(self, name: object) -> bool:
        return name in BUILT_IN.texts or name in self.catalog.users

    def __iter__(self) -> Iterator[str]:
        return iter(self.catalog.brands)

    def __len__(self) -> int:
        return len(self.catalog.brands)

    def values(self) -> ValuesView[Brand]:
        return self.catalog.brands.values()

    def items(self) -> ItemsView[str, Brand]:
        return self.catalog.brands.items()
