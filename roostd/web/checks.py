"""Doctor's word on the web server."""

from collections.abc import Iterator
from pathlib import Path

from roost_protocol import RoostError, paths
from roost_protocol.shapes import Check
from roostd import settings
from roostd.system import config, launch
from roostd.web import setup
from roostd.wiring.checks import verdict


def web_checks() -> Iterator[Check]:
    chosen, server = settings.load(), setup.running()
    try:
        setup.port_in(chosen)
        public = setup.public_in(chosen)
    except RoostError as error:
        yield verdict("web.config", "warn", error.message, f"correct {config.config_path()}")
        return
    if server:
        yield verdict("web.server", "ok", f"{server.url}, port {server.port}, pid {server.pid}")
        if server.public != public:
            detail = "web-url has changed since the web server started"
            yield verdict("web.config", "warn", detail, server.how_to_restart)
        if server.under_agent:
            detail = "the web server was started under an agent, so it cannot answer dialogs"
            yield verdict("web.caller", "warn", detail, "start it from a terminal of your own")
    elif chosen.flag("web"):
        output = Path(paths.state_dir(), "web.out")
        cause = f": {launch.last_words(output)}" if output.exists() else ""
        fix = "it starts with the daemon: run `roostctl session restart`"
        yield verdict("web.server", "warn", f"`web` is on, but no web server runs{cause}", fix)
