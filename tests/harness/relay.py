"""A TCP relay on loopback that can go silent, lag, or cut its connections."""

import selectors
import socket
import threading
import time
from collections import deque
from contextlib import suppress


class Relay:
    def __init__(self, machine, port):
        self.target = ("127.0.0.1", port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        # "open", "frozen" (bytes vanish), "held" (they wait) or "cut" (connections close).
        self.state = "open"
        self.delay_seconds = 0
        self._waiting = deque()
        self._running = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        machine.cleanups.append(self._stop)

    def _stop(self):
        self._running = False
        self._thread.join()

    def _run(self):
        with selectors.DefaultSelector() as selector, self.listener:
            selector.register(self.listener, selectors.EVENT_READ)
            while self._running:
                for key, _ in selector.select(0.02):
                    if key.data is None:
                        near, far = self.listener.accept()[0], socket.create_connection(self.target)
                        selector.register(near, selectors.EVENT_READ, far)
                        selector.register(far, selectors.EVENT_READ, near)
                    elif key.fileobj.fileno() >= 0 and not self._pass_on(key.fileobj, key.data):
                        self._close(selector, [key.fileobj, key.data])
                self._deliver()
                if self.state == "cut" or not self._running:
                    self._close(
                        selector, [k.fileobj for k in selector.get_map().values() if k.data]
                    )

    def _pass_on(self, source, sink):
        with suppress(OSError):
            data = source.recv(65536)
            if self.state in ("open", "held"):
                self._waiting.append((time.monotonic() + self.delay_seconds, sink, data))
                self._deliver()
            return bool(data)
        return False

    def _deliver(self):
        while self.state == "open" and self._waiting and self._waiting[0][0] <= time.monotonic():
            _, sink, data = self._waiting.popleft()
            with suppress(OSError):
                sink.sendall(data)

    def _close(self, selector, ends):
        for end in ends:
            selector.unregister(end)
            end.close()
