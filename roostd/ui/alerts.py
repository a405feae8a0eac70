"""Pass alerts on to the outer terminal, which is all that there is over ssh."""

import os
import shutil
import sys
from time import monotonic

from roost_protocol.client import Json
from roostd.system.config import Config
from roostd.ui.outer import Outer

SECONDS_BETWEEN_ALERTS = 1.0
TERMS_WITH_777 = ("foot", "rxvt")


class OuterAlerts:
    def __init__(self, outer: Outer, settings: Config) -> None:
        self._outer = outer
        self._last: dict[str, float] = {}
        self._style = settings.get("terminal-alerts", "auto").lower()
        if self._style not in ("9", "777", "off"):
            needs_777 = (
                os.environ.get("TERM", "").startswith(TERMS_WITH_777) or "VTE_VERSION" in os.environ
            )
            twice = self._style != "on" and settings.flag("desktop-alerts", True) and _has_desktop()
            self._style = "off" if twice else "777" if needs_777 else "9"

    def send(self, ref: str, name: str, alert: Json) -> None:
        now = monotonic()
        self._last = {
            other: at for other, at in self._last.items() if now - at < SECONDS_BETWEEN_ALERTS
        }
        if self._style != "off" and ref not in self._last:
            self._last[ref] = now
            self._outer.notify(f"{alert['title']} · {name}", alert["body"], self._style)


def _has_desktop() -> bool:
    """Whether the daemon's own banner reaches this user."""
    if "SSH_CONNECTION" in os.environ:
        return False
    has_display = "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return sys.platform == "darwin" or (has_display and shutil.which("notify-send") is not None)
