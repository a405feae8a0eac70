"""Pass alerts on to the outer terminal, which is all that there is over ssh."""

import os
import shutil
import sys

from roost_protocol.client import Json
from roostd.settings import Settings
from roostd.system.allowance import Allowance
from roostd.ui.outer import Outer

SECONDS_BETWEEN_ALERTS = 1.0
TERMS_WITH_777 = ("foot", "rxvt")


class OuterAlerts:
    def __init__(self, outer: Outer, settings: Settings) -> None:
        self._outer = outer
        self._allowances: dict[str, Allowance] = {}
        self._style = settings.text("terminal-alerts").lower()
        if self._style not in ("9", "777", "off"):
            term = os.environ.get("TERM", "")
            needs_777 = term.startswith(TERMS_WITH_777) or "VTE_VERSION" in os.environ
            twice = self._style != "on" and settings.flag("desktop-alerts") and _has_desktop()
            self._style = "off" if twice else "777" if needs_777 else "9"

    def send(self, ref: str, name: str, alert: Json) -> None:
        allowance = self._allowances.setdefault(ref, Allowance(1, SECONDS_BETWEEN_ALERTS))
        if self._style != "off" and allowance.take() == 0:
            self._outer.notify(f"{alert['title']} · {name}", alert["body"], self._style)

    def forget(self, ref: str) -> None:
        self._allowances.pop(ref, None)


def _has_desktop() -> bool:
    """Whether the daemon's own banner is sure to reach this user."""
    # macOS drops a banner from osascript, and reports no error, unless Script Editor may notify.
    if "SSH_CONNECTION" in os.environ or sys.platform == "darwin":
        return False
    has_display = "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return has_display and shutil.which("notify-send") is not None
