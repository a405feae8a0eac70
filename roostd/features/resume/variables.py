"""Which of an agent's variables a resume sets again, and which must simply be as they were.

The second kind may be secrets, so each is stored as a salted hash, cut so short that it can show
a change but cannot single out a value.
"""

import hashlib
import os
import re
from collections.abc import Mapping

from roostd.brands import Brand
from roostd.features.resume.records import Recipe
from roostd.terminal.environment import is_inherited

FINGERPRINT_BYTES = 3
MAX_FINGERPRINTS = 512
UNSET = ""
SSH_SOCKET = "SSH_AUTH_SOCK"

# These belong to one login, terminal or command. PATH and SSH_SOCKET have rules of their own.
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
    return bool(_PASSING.fullmatch(name) or is_inherited(name))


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
        for name in sorted({*recipe.fingerprints, *read} - {*recipe.variables, *recipe.lacked})
        if fingerprint(recipe.salt, env.get(name)) != recipe.fingerprints.get(name, UNSET)
    ]


def to_unset(brand: Brand, recipe: Recipe, env: Mapping[str, str]) -> list[str]:
    """The variables in `env` that the agent would gain."""
    gained = set() if recipe.had is None else {*env} - {*recipe.had, *brand.tab_variables}
    return sorted({*recipe.lacked} & {*env} | {it for it in gained if not is_passing(it)})


def ssh_agent_differs(recipe: Recipe, env: Mapping[str, str], given: Mapping[str, str]) -> bool:
    """Each login has its own socket, so a new one will do if it comes from the same place."""
    old, new = recipe.ssh_agent, env.get(SSH_SOCKET)
    if not old or SSH_SOCKET in recipe.lacked or old.fingerprint == fingerprint(recipe.salt, new):
        return False
    is_from_rc_file = new != given.get(SSH_SOCKET)
    return old.may_be_by_hand if is_from_rc_file else not old.is_as_given


def folders(path: str) -> list[str]:
    """Version managers give each shell a link of its own to the same folder."""
    parts = (it for it in path.split(os.pathsep) if it)
    return list(dict.fromkeys(os.path.realpath(it) if os.path.isabs(it) else it for it in parts))


def _is_read(brand: Brand, name: str) -> bool:
    if name in brand.tab_variables:  # These load our hooks, and count only if the user set them.
        return False
    patterns = (*_READ_BY_ALL, *repeated(brand), *brand.resume.reads)
    return any(re.fullmatch(pattern, name) for pattern in patterns)
