"""Which brand a command line runs."""

import re
from collections.abc import Sequence

from roostd.brands import BRANDS, Brand

# Programs whose first arguments name what really runs. Those of `vim` or `ssh` do not.
_LAUNCHER = re.compile(r"node(js)?|bunx?|deno|p?np[mx]|yarn|uvx?|[Pp]ython\d*|env|(ba|da|z)?sh")
MAX_LAUNCHER_WORDS = 4


def brand_run_by(command: Sequence[str]) -> Brand | None:
    files = [word.rpartition("/")[2] for word in command[:MAX_LAUNCHER_WORDS]]
    launches = bool(files and _LAUNCHER.fullmatch(files[0].partition(".")[0]))
    for file in files if launches else files[:1]:
        for brand in BRANDS.values():
            if file in brand.programs or file.partition(".")[0] in brand.programs:
                return brand
    return None
