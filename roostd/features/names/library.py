"""The rosters that this daemon drafts from: built in, imported here, and shared by a client."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from roost_protocol import RoostError
from roost_protocol.ops.names import MAX_ROSTER_LINKS, MAX_ROSTERS, Roster
from roost_protocol.text import fold
from roostd.daemon.feature import Table
from roostd.features.names import rules
from roostd.features.names.rosters import BUILT_IN, DEFAULT, members_in
from roostd.system.checkouts import checkout_of

ORIGIN_URL = re.compile(r'^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)


class Book(Struct):
    rosters: dict[str, list[str]] = {}
    default: str = ""
    # The roster of each project.
    links: dict[str, str] = {}


class Library:
    """What is set here wins over what a client shared, and only `own` is shared onwards."""

    def __init__(self, books: Table[Book]) -> None:
        self._books = books
        self.own = books.get("own", Book())
        self._lent = books.get("lent", Book())

    def members(self, roster: str) -> list[str]:
        return self._rosters().get(roster) or self._rosters()[self.default()]

    def default(self) -> str:
        return self._first_known(self.own.default, self._lent.default, DEFAULT)

    def roster_for(self, project: str) -> str:
        linked = (book.links.get(project, "") for book in (self.own, self._lent))
        return self._first_known(*linked, self.default())

    def describe_all(self) -> list[Roster]:
        return [self.describe(roster) for roster in sorted(self._rosters())]

    def describe(self, given: str) -> Roster:
        if (roster := fold(given)) not in self._rosters():
            raise RoostError(
                "not-found", f"there is no roster {given!r}; see `roost names rosters`"
            )
        is_lent = roster in self._lent.rosters
        links = self._lent.links | self.own.links
        return Roster(
            roster,
            "imported" if roster in self.own.rosters else "client" if is_lent else "built-in",
            self.members(roster),
            roster == self.default(),
            sorted(project for project, linked in links.items() if linked == roster),
        )

    def add(self, given: str, text: str) -> None:
        roster = fold(given)
        if not roster or not roster.isprintable() or roster in BUILT_IN:
            raise RoostError("invalid-param", f"{given!r} is blank or built in; use another name")
        if roster not in self.own.rosters and len(self.own.rosters) >= MAX_ROSTERS:
            raise RoostError("busy", f"there are {MAX_ROSTERS} rosters: remove one first")
        self.own.rosters[roster] = members_in(text.splitlines())
        self._save()

    def remove(self, given: str) -> None:
        roster, own = self.describe(given), self.own
        if own.rosters.pop(roster.name, None) is None:
            raise RoostError("invalid-param", f"{roster.name} was not imported here, so it stays")
        own.links = {project: to for project, to in own.links.items() if to != roster.name}
        own.default = "" if own.default == roster.name else own.default
        self._save()

    def set_default(self, given: str) -> None:
        self.own.default = self.describe(given).name
        self._save()

    def link(self, project: str, given: str | None) -> None:
        if given is None:
            self.own.links.pop(project, None)
        elif project not in self.own.links and len(self.own.links) >= MAX_ROSTER_LINKS:
            raise RoostError("busy", f"there are {MAX_ROSTER_LINKS} links: unlink one first")
        else:
            self.own.links[project] = self.describe(given).name
        self._save()

    def borrow(self, book: Book) -> None:
        book.rosters = {fold(roster): members_in(lines) for roster, lines in book.rosters.items()}
        if book != self._lent:
            self._lent = self._books.put("lent", book)

    def _rosters(self) -> dict[str, list[str]]:
        return BUILT_IN | self._lent.rosters | self.own.rosters

    def _first_known(self, *rosters: str) -> str:
        return next(roster for roster in rosters if roster in self._rosters())

    def _save(self) -> None:
        self._books.put("own", self.own)


def project_at(directory: str) -> str:
    if not (repository := checkout_of(directory).repository):
        return rules.project_of("", os.path.basename(os.path.realpath(directory)))
    git, origin = Path(repository), None
    with suppress(OSError):
        if (git / "config").is_file():
            origin = ORIGIN_URL.search((git / "config").read_text(errors="replace"))
    main = git.parent if git.name == ".git" else git
    return rules.project_of(origin[1].strip() if origin else "", main.name)
