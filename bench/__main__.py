"""Measure roostd beside its peers, on the same work in the same run."""

import argparse
import json
from importlib import import_module
from pathlib import Path

from bench.common import tmux_version

SUITES = [
    "reports",
    "commands",
    "day",
    "output",
    "scale",
    "memory",
    "ui",
    "idle",
    "fleet",
    "diffs",
    "web",
]


def figure(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"default: {' '.join(SUITES)}")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}")
    print(f"Beside {tmux_version()}.\n")
    print("| Measure | roostd | Spread | Peer | Ratio | Target |\n|---|---|---|---|---|---|")
    rows = []
    for suite in args.suites or SUITES:
        for result in import_module(f"bench.{suite}").measure():
            rows.append(row := result.summary())
            cells = (
                row["name"],
                f"{figure(row['median'])} {row['unit']}",
                f"{figure(row['min'])} to {figure(row['max'])}" if len(result.ours) > 1 else "",
                f"{row['peer']} {figure(row['peer_median'])}".strip(),
                figure(row["ratio"]),
                row["target"] + (" MISSED" if row["met"] is False else ""),
            )
            print("| " + " | ".join(cells) + " |", flush=True)
    if args.json:
        args.json.write_text(json.dumps(rows, indent=2) + "\n")


main()
