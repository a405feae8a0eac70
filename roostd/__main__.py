"""The `roostd` command."""

import argparse
import sys

from roost_protocol import RoostError
from roostd import __version__


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="roostd",
        description="Run the daemon in the foreground. `roost` and `roostctl session start` run "
        "it in the background for you.",
    )
    parser.add_argument("--version", action="version", version=f"roostd {__version__}")
    bridge = parser.add_subparsers(dest="command").add_parser(
        "client-bridge", help="copy stdin and stdout to and from the daemon's socket, for SSH"
    )
    bridge.add_argument("--start", action="store_true", help="start the daemon if need be")
    bridge.add_argument("--mux", action="store_true", help="carry many connections")
    args = parser.parse_args()
    try:
        if args.command:
            from roostd.daemon.hosts.bridge import run_bridge

            return run_bridge(start=args.start, mux=args.mux)
        from roostd.daemon.startup import run_daemon
        from roostd.features import FEATURES

        return run_daemon(FEATURES)
    except RoostError as error:
        print(f"roostd: {error.message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
