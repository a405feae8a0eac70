"""Check that every dependency has a wheel for the platforms that we have no machine of."""

import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PathDistribution
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

PYTHON = "3.11"
# pip takes a macOS tag to include the older ones, but not a manylinux tag.
MANYLINUX = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))]


class Target(NamedTuple):
    system: str
    machine: str
    tags: list[str]


TARGETS = [
    Target("Darwin", "x86_64", ["macosx_13_0_x86_64"]),
    Target("Darwin", "arm64", ["macosx_13_0_arm64"]),
    Target("Linux", "aarch64", [f"{tag}_aarch64" for tag in MANYLINUX]),
]


def needed_on(target: Target, lines: Iterable[str], *, only_skipped_here: bool = False) -> set[str]:
    """The requirements that apply there, without their markers: pip would judge those by here."""
    there = {
        "sys_platform": target.system.lower(),
        "platform_system": target.system,
        "platform_machine": target.machine,
        "python_version": PYTHON,
        "python_full_version": f"{PYTHON}.0",
    }
    needed = set()
    for requirement in map(Requirement, lines):
        marker, requirement.marker = requirement.marker, None
        if only_skipped_here and (not marker or marker.evaluate()):
            continue
        if not marker or marker.evaluate(there):
            needed.add(str(requirement))
    return needed


def requirements_of(wheel: Path) -> list[str]:
    info = next(it for it in zipfile.Path(wheel).iterdir() if it.name.endswith(".dist-info"))
    return PathDistribution(info).requires or []


def download(wanted: set[str], tags: list[str]) -> dict[str, list[str]]:
    """The releases that pip picks, as `NAME-VERSION`, each with what it requires."""
    with tempfile.TemporaryDirectory() as folder:
        argv = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder]
        argv += ["--only-binary=:all:", f"--python-version={PYTHON}"]
        argv += [f"--platform={tag}" for tag in tags]
        subprocess.run([*argv, *sorted(wanted)], capture_output=True, text=True, check=True)
        return {
            "-".join(wheel.name.lower().split("-")[:2]): requirements_of(wheel)
            for wheel in Path(folder).glob("*.whl")
        }


def problem_on(target: Target, ours: list[str]) -> str:
    wanted = needed_on(target, ours)
    try:
        while True:
            there = download(wanted, target.tags)
            # A dependency may have needs of its own that apply there and not here.
            theirs = chain.from_iterable(there.values())
            if (skipped := needed_on(target, theirs, only_skipped_here=True)) <= wanted:
                break
            wanted |= skipped
        # Told to take only wheels, pip falls back on an old release. A user's pip would build the
        # newest from source, and this machine's pick stands for the newest.
        missing = download(wanted, []).keys() - there.keys()
    except subprocess.CalledProcessError as error:
        return error.stderr.strip() or "pip failed"
    return f"no wheel for {', '.join(sorted(missing))}" if missing else ""


def main() -> int:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    ours = project["dependencies"] + project["optional-dependencies"]["web"]
    with ThreadPoolExecutor() as pool:
        problems = list(pool.map(lambda it: problem_on(it, ours), TARGETS))
    for target, problem in zip(TARGETS, problems, strict=True):
        print(f"{target.system} {target.machine}: {problem or 'every dependency has a wheel'}")
    return int(any(problems))


if __name__ == "__main__":
    sys.exit(main())
