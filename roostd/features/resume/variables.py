"""Which of an agent's variables a resume sets again, and which must simply be as they were. Pure.

The second kind may be secrets, so each is stored as a salted hash, cut so short that it can show
a change but cannot single out a value.
"""

import hashlib
import os
import re
from collections.abc import Mapping

from roostd.brands import Brand
from roostd.features.resume.records import Recipe
from roostd.terminal.environment import INHERITED

FINGERPRINT_BYTES = 3
MAX_FINGERPRINTS = 512
UNSET = ""

# These belong to one login, terminal or command. PATH is judged by the program that it finds.
_PASSING = re.compile(
    r"""PATH|PWD|_?ROOST_.*|TERM|COLORTERM|TERM_PROGRAM.*|FORCE_HYPERLINK|PS[0-4]|LS_COLORS
    |SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION)|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_.*
    |XDG_(SESSION_.*|SEAT|VTNR|RUNTIME_DIR)|LC_CTYPE|__CF.*|XPC_.*|SECURITYSESSIONID""",
    re.VERBOSE,
)
_READ_BY_ALL = ("HOME", "(?i:(https?|all|no)_proxy)")


def repeated(brand: Brand) -> tuple[str, ...]:
    return (*brand.account_variables, *brand.resume.variables)


def is_passing(name: str) -> bool:
    return bool(_PASSING.fullmatch(name) or INHERITED.fullmatch(name))


def fingerprint(salt: str, value: str | None) -> str:
    if not value:
        return UNSET
    return hashlib.sha256(os.fsencode(salt + value)).digest()[:FINGERPRINT_BYTES].hex()


def fingerprints(
    brand: Brand, salt: str, env: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """Of what the brand reads, and of whatever differs from what the tab was `given`."""
    return {
        name: fingerprint(salt, env.get(name))
        for name in sorted({*env, *given} - {*repeated(brand)})
        if not is_passing(name) and (_is_read(brand, name) or env.get(name) != given.get(name))
    }


def changed(brand: Brand, recipe: Recipe, env: Mapping[str, str]) -> list[str]:
    """The variables that a shell with `env` would not give the agent as it had them."""
    read = {name for name in env if _is_read(brand, name) and not is_passing(name)}
    return [
        name
        for name in sorted({*recipe.fingerprints, *read} - {*recipe.variables})
        if fingerprint(recipe.salt, env.get(name)) != recipe.fingerprints.get(name, UNSET)
    ]


def _is_read(brand: Brand, name: str) -> bool:
    if name in brand.tab_variables:  # These load our hooks, and count only if the user set them.
        return False
    patterns = (*_READ_BY_ALL, *repeated(brand), *brand.resume.reads)
    return any(re.fullmatch(pattern, name) for pattern in patterns)
