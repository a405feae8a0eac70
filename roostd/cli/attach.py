"""`roost attach`: one tab, passed straight to this terminal."""

import os
import re
import select
import signal
import socket
import termios
import tty
from collections.abc import Callable
from contextlib import suppress

from roost_protocol import RoostError, attach
from roost_protocol import client as wire
from roost_protocol.limits import KEY_NOTICE_SECONDS, MAX_COLUMNS, MAX_ROWS
from roost_protocol.ref import Ref
from roost_protocol.timed_input import STALE_SECONDS, Sender, clock
from roostd.cli.copying import Copier
from roostd.cli.driving import host_of, persist
from roostd.cli.passthrough import RESTORE, RESTORE_OWN_MODES, Passthrough, write
from roostd.cli.refs import resolve
from roostd.cli.verbs import Invocation, option, usage_error, verb
from roostd.terminal.answers import ColorAnswers

READ_BYTES = 64 * 1024
LOST = "out of reach"
DROPPED = b"[keys dropped: the tab was out of reach]"
NOTICE_SECONDS = 4.0
SIGNALS = (signal.SIGWINCH, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)
FOCUS_REPORT = re.compile(rb"\x1b\[([IO])")
# A key's release and the mouse's motion are not typing, so they leave the tab its size.
NOT_TYPING = re.compile(rb"\x1b\[(?:[0-9:;]+:3[u~A-Z]|<35;[0-9;]+M)")
# Keys wait at most this long for a host to take the terminal's colours.
COLORS_SECONDS = 1.0


def key_pattern(name: str) -> re.Pattern[bytes]:
    """The key as a plain terminal sends it, and under the kitty and xterm key protocols."""
    if not (found := re.fullmatch(r"(?:ctrl[-+]|c-|\^)([a-z\\\]^_])", name.lower())):
        raise usage_error(f"{name!r} is not a key that can detach: use one like ctrl-] or ctrl-q")
    code = ord(found[1])
    return re.compile(
        rb"%s|\x1b\[%d(?::\d*)*;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;%d~"
        % (re.escape(bytes([code & 0x1F])), code, code)
    )


@verb(
    "attach",
    option("tab", nargs="?", help="an id, a title, @AGENT or HOST:ID (default: the selected tab)"),
    option("--detach-key", default="ctrl-]", metavar="KEY", help="default: ctrl-]"),
)
def attach_tab(run: Invocation) -> None:
    """Show one tab in this terminal. The detach key leaves it running."""
    detach = key_pattern(run.args.detach_key)
    if not (os.isatty(0) and os.isatty(1)):
        raise usage_error(
            "this needs a terminal; in a script, use `roostctl tab dump` and `tab send`"
        )
    ref = resolve(run, run.args.tab) if run.args.tab else run.call("identify")["active_tab_id"]
    if ref == "0":
        ref = run.call("tab.open", cwd=run.path("."))["tab"]["id"]
    if (ref, run.socket) == (os.environ.get("ROOST_TAB_ID"), os.environ.get("ROOST_SOCKET")):
        raise usage_error("that is the tab you are in; name another one")
    run.call("tab.focus", tab_id=ref, quiet=True)
    run.stops.follow(host_of(run, ref))
    ending = _relay(run, ref, detach)
    while ending == LOST:
        print(f"[tab {ref}: {LOST}; waiting for it, or for Ctrl-C. Keys are dropped]", flush=True)
        run.close()
        persist(run, None, "tab.dump", tab_id=ref)
        termios.tcflush(0, termios.TCIFLUSH)  # Keys typed meanwhile were typed blind.
        ending = _relay(run, ref, detach)
    print(f"[tab {ref}: {ending}]")


def _relay(run: Invocation, ref: str, detach: re.Pattern[bytes]) -> str:
    def look(looking: bool) -> None:
        # Told to the daemon here, so that keys never wait unread behind a call over a frozen link.
        with suppress(RoostError):
            viewer.call("client.view", tab_ids=[viewed] * looking)

    def note_key() -> None:
        if is_remote:  # The daemon here only carries these keys, and must hold its pushes too.
            with suppress(RoostError):
                viewer.call("client.typed")

    def share_colors(colors: dict[str, str]) -> None:
        with suppress(RoostError):
            viewer.call("session.set_theme", osc_colors=colors)
            if is_remote:  # The daemon tells it too, but the next key could get there first.
                with wire.Client(run.socket, timeout=COLORS_SECONDS) as direct:
                    direct.call("host.dial", id=Ref.parse(viewed).host)
                    direct.call("session.set_theme", osc_colors=colors)

    viewed = str(Ref(run.host, ref)) if run.host else ref
    with run.connect() as client, run.connect_here() as viewer:
        is_remote = bool(run.host) or not Ref.parse(ref).is_local
        sender = Sender(clock(), timed=is_remote)
        reply = wire.attach(client, ref, focus=False, repaints=True, copies=True, beats=is_remote)
        opening = sender.take_reply(reply.get("beat"), clock())
        print(f"[tab {ref}; {run.args.detach_key} detaches]", flush=True)
        size = min(reply["snapshot_cols"], MAX_COLUMNS), min(reply["snapshot_rows"], MAX_ROWS)
        look(True)
        link, unread = wire.hand_over(client)
        link.sendall(opening)
        relay = Relay(link, unread, size, detach, look, note_key, share_colors, sender)
        return relay.run(framed_copies=bool(reply.get("copies")))


class Relay:
    def __init__(
        self,
        link: socket.socket,
        unread: bytes,
        size: tuple[int, int],
        detach: re.Pattern[bytes],
        look: Callable[[bool], None],
        note_key: Callable[[], None],
        share_colors: Callable[[dict[str, str]], None],
        sender: Sender,
    ) -> None:
        self._answers, self._share_colors = ColorAnswers(), share_colors
        self._sender = sender
        self._stalled = self._covered = False
        self._notice = DROPPED
        self._notice_until: float | None = None
        self._link = link
        self._unread = unread
        self._view = Passthrough(*size)
        self._detach = detach
        self._look = look
        self._note_key, self._next_notice = note_key, 0.0
        self._typed = False
        self._frames = attach.FrameSplitter()

    def run(self, *, framed_copies: bool) -> str:
        """Relay until the user detaches or the tab ends, and say which."""
        self._copier = Copier(self._view, framed=framed_copies)
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        handlers = {number: signal.signal(number, lambda *_: None) for number in SIGNALS}
        saved = termios.tcgetattr(0)
        tty.setraw(0, termios.TCSANOW)
        try:
            write(self._answers.question(clock()))
            ending = self._show(self._unread)
            while ending is None:
                ready, _, _ = select.select(
                    [0, signals, self._link.fileno()], [], [], self._patience()
                )
                if signals in ready and set(os.read(signals, 64)) != {signal.SIGWINCH}:
                    return "detached"
                if signals in ready and self._typed:
                    self._take_size()
                elif signals in ready:
                    self._view.draw()
                if 0 in ready:
                    data = os.read(0, READ_BYTES)
                    ending = self._type(self._keys_in(data)) if data else "detached"
                elif self._answers.held_until and clock() >= self._answers.held_until:
                    ending = self._type(self._keys_in(b""))
                if self._link.fileno() in ready and ending is None:
                    ending = self._show(self._link.recv(READ_BYTES) or None)
                self._tell_of_drops()
            if ending == "detached":
                self._let_held_keys_go()
            return ending
        except ConnectionError:
            return LOST
        finally:
            signal.set_wakeup_fd(-1)
            for number, handler in handlers.items():
                signal.signal(number, handler)
            os.close(signals)
            os.close(wakeup)
            with suppress(OSError, termios.error):
                write(RESTORE + RESTORE_OWN_MODES)
                self._wait_for_answers()
                termios.tcsetattr(0, termios.TCSADRAIN, saved)

    def _keys_in(self, data: bytes) -> bytes:
        keys = self._answers.take(data, clock())
        if colors := self._answers.news():
            self._share_colors(colors)
        write(self._answers.question(clock()))
        return self._view.uncrop(keys)

    def _wait_for_answers(self) -> None:
        """Or the user's shell would get them as keys."""
        while (left := self._answers.awaited_until - clock()) > 0:
            if not (select.select([0], [], [], left)[0] and (data := os.read(0, READ_BYTES))):
                return
            self._answers.take(data, clock())

    def _patience(self) -> float | None:
        times = [] if self._stalled else [self._notice_until, self._sender.stalls_at]
        times.append(self._answers.held_until)
        return min((max(due - clock(), 0) for due in times if due), default=None)

    def _tell_of_drops(self) -> None:
        now, stalls_at = clock(), self._sender.stalls_at
        self._stalled = stalls_at is not None and now >= stalls_at
        if self._sender.take_dropped() or self._stalled:
            self._notice, self._notice_until = DROPPED, now + NOTICE_SECONDS
        elif notice := self._copier.take_notice():
            self._uncover()
            self._notice, self._notice_until = notice, now + NOTICE_SECONDS
        elif self._notice_until and now >= self._notice_until:
            self._notice_until = None
            self._uncover()
        if self._notice_until and not self._covered:
            self._covered = True
            write(b"\x1b[H\x1b[0;7m" + self._notice + b"\x1b[0m")

    def _uncover(self) -> None:
        """The notice has moved the cursor, so output needs the screen as it was."""
        if self._covered:
            self._covered = False
            self._view.draw()

    def _let_held_keys_go(self) -> None:
        while self._sender.holding and select.select([self._link], [], [], STALE_SECONDS)[0]:
            if self._show(self._link.recv(READ_BYTES) or None):
                return

    def _take_size(self) -> None:
        size = tuple(os.get_terminal_size(1))
        if size != self._view.size:
            self._link.sendall(attach.size_frame(attach.RESIZE, *size))

    def _type(self, data: bytes) -> str | None:
        if not data:
            return None
        leaving = self._detach.search(data)
        keys = data[: leaving.start()] if leaving else data
        if focus := FOCUS_REPORT.findall(keys):
            self._look(focus[-1] == b"I")
        typed = FOCUS_REPORT.sub(b"", keys)
        if NOT_TYPING.sub(b"", typed):
            self._typed = True
            self._take_size()
        self._link.sendall(self._sender.type(keys if self._view.wants_focus else typed, clock()))
        if typed and clock() > self._next_notice:
            self._next_notice = clock() + KEY_NOTICE_SECONDS
            self._note_key()
        return "detached" if leaving else None

    def _show(self, data: bytes | None) -> str | None:
        if data is None:
            return LOST
        self._sender.heard(clock())
        self._uncover()
        for kind, payload in self._frames.feed(data):
            if kind == attach.SNAPSHOT:
                self._view.snapshot(payload)
            elif kind == attach.OUTPUT:
                self._view.output(payload[attach.SEQUENCE.size :])
            elif kind == attach.RESIZED:
                self._view.resize(*attach.SIZE_BODY.unpack(payload)[:2])
            elif kind == attach.BEAT:
                self._link.sendall(self._sender.take_beat(payload, clock()))
            elif kind == attach.EXIT:
                return "exited"
            elif kind == attach.ERROR:
                raise RoostError("failed", payload.decode(errors="replace"))
            self._copier.take(kind, payload)
        self._view.flush()
        return None
