"""A running tab: turns what its program prints into inputs for the core."""

import time
from typing import TYPE_CHECKING

from roost_protocol import events
from roostd.core import report, shell_rules
from roostd.core.model import TabState
from roostd.loop import Debounce
from roostd.terminal import osc
from roostd.terminal.pump import Pump

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

# The terminal's modes are sampled this long after any activity, so an idle tab costs nothing.
SETTLE_SECONDS = 0.2


class LiveTab:
    def __init__(self, daemon: "Daemon", tab: TabState, master: int) -> None:
        self.tab = tab
        self.closed = False
        self._daemon = daemon
        self._settle = Debounce(daemon.loop, SETTLE_SECONDS, self._on_settled)
        self.pump = Pump(daemon.loop, master, tab.cols, tab.rows, self)
        if daemon.test_mode:
            self.pump.captured = bytearray()
        self._settle.request()

    def type(self, data: bytes) -> None:
        self.pump.write(data)
        self.tab.wire.last_active = int(time.time())
        self._settle.request()

    def resize(self, cols: int, rows: int) -> None:
        self.pump.resize(cols, rows)
        self.tab.cols, self.tab.rows = cols, rows
        self._daemon.workspace.save(self.tab)
        self._daemon.commit()

    def close(self, code: int) -> None:
        self.closed = True
        self._settle.cancel()
        self.pump.close(code)

    def on_output(self, sequences: list[bytes], rang: bool) -> None:
        daemon = self._daemon
        if self._settle.pending is None:
            self._settle.request()
        for body in sequences:
            self._take(body)
        if rang:
            daemon.changes.emit(events.TabEffect(self.tab.wire.id, "bell"))
        if sequences or rang:
            daemon.commit()

    def _take(self, body: bytes) -> None:
        workspace, tab = self._daemon.workspace, self.tab
        match osc.parse(body):
            case osc.Mark(mark):
                shell_rules.take_mark(self._daemon.status(tab), mark, self.pump.foreground())
            case osc.Title(title):
                workspace.set_title(tab, title, by_user=False)
            case osc.Directory(path):
                workspace.set_cwd(tab, path)
                workspace.set_title(tab, "", by_user=False)
            case osc.Notice(title, text) if not report.agent_drives(tab.wire):
                workspace.notify(tab, title, text, time.time())
            case osc.Clipboard(target, data):
                effect = events.TabEffect(tab.wire.id, "clipboard-write", data, target)
                workspace.changes.emit(effect)

    def _on_settled(self) -> None:
        self._daemon.workspace.set_password_input(self.tab, self.pump.hides_input())
        self._daemon.commit()
