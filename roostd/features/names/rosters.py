"""The built-in rosters, and what makes a roster of the user's own valid."""

import unicodedata
from collections.abc import Iterable

from roost_protocol import RoostError
from roost_protocol.text import fold

MAX_MEMBERS = 1000
MAX_MEMBER_CHARS = 40
DEFAULT = "birds"

_BUILT_IN = {
    "birds": "Avocet Bittern Bunting Condor Curlew Dipper Dunlin Egret Falcon Finch Fulmar Gannet "
    "Godwit Grebe Heron Hoopoe Ibis Jackdaw Kestrel Lapwing Linnet Magpie Merlin Nightjar Oriole "
    "Osprey Pelican Petrel Pipit Plover Puffin Raven Siskin Starling Tanager Wren",
    "rivers": "Amur Congo Danube Douro Ebro Elbe Ganges Hudson Indus Jordan Lena Loire Mekong "
    "Murray Nile Oder Orinoco Rhine Seine Shannon Tagus Thames Tiber Tigris Volga Yukon Zambezi",
    "stars": "Achernar Aldebaran Algol Altair Antares Arcturus Bellatrix Canopus Capella Castor "
    "Deneb Electra Fomalhaut Hadar Maia Merak Mira Mizar Polaris Pollux Procyon Regulus Rigel "
    "Sirius Spica Vega",
    "trees": "Acacia Alder Aspen Banyan Baobab Beech Birch Cedar Cypress Ginkgo Hawthorn Hazel "
    "Hickory Juniper Larch Laurel Linden Magnolia Maple Poplar Rowan Sequoia Spruce Walnut Willow",
}
BUILT_IN = {roster: members.split() for roster, members in _BUILT_IN.items()}


def members_in(lines: Iterable[str]) -> list[str]:
    """One name a line. Blank lines, `#` comments and repeats are passed over."""
    members: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        name = unicodedata.normalize("NFC", " ".join(line.split()))
        if not name or name.startswith("#"):
            continue
        if fault := _fault_in(name):
            shown = name[: MAX_MEMBER_CHARS + 10]
            raise RoostError("invalid-param", f"line {number}: {shown!r} {fault}")
        members.setdefault(fold(name), name)
    if not 0 < len(members) <= MAX_MEMBERS:
        raise RoostError(
            "invalid-param",
            f"a roster has 1 to {MAX_MEMBERS} names, one a line; this has {len(members)}",
        )
    return list(members.values())


def _fault_in(name: str) -> str:
    if len(name) > MAX_MEMBER_CHARS:
        return f"is longer than {MAX_MEMBER_CHARS} characters; put one name on each line"
    if not name.replace("\u200d", "").isprintable():  # The joiner is part of many emoji.
        return "has a control character; save the file as UTF-8 text"
    if any(mark in name for mark in ",;"):
        return "looks like a list; put one name on each line"
    if name.isdecimal() or any(mark in name for mark in ":·"):
        return "could be taken for a tab's id or title; use letters, and no ':' or '·'"
    return ""
