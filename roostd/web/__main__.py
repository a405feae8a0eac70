"""What both `roost web` and the daemon run."""

import argparse
import sys

from roost_protocol import RoostError
from roost_protocol.client import to_json
from roost_protocol.text import plain
from roostd.web import setup


def main() -> int:
    parser = argparse.ArgumentParser(prog="roost web")
    parser.add_argument("--socket", required=True)
    parser.add_argument("--port", type=int)
    parser.add_argument("--with-daemon", action="store_true")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    try:
        setup.require_extra()
        from roostd.web import server

        server.run(args.socket, args.port, with_daemon=args.with_daemon, as_json=args.json)
    except (RoostError, OSError) as error:
        code, message = (
            (error.code, error.message) if isinstance(error, RoostError) else ("failed", str(error))
        )
        as_json = to_json({"error": {"code": code, "message": message}})
        print(as_json if args.json else f"roost: {code}: {plain(message)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
