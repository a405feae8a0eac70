"""Uploads to the host and connections through a forward carry exactly their bytes."""

import os
import socket
import socketserver
import threading
import time
from contextlib import suppress
from pathlib import Path

from bench.soak.fleet import HOST, Activity, expect
from roost_protocol import Client, RoostError
from roost_protocol.upload import OP, Upload
from tests.harness.machine import PATIENCE_SECONDS
from tests.harness.ports import own_port

UPLOAD_BYTES, ECHO_BYTES = 300_000, 100_000


class Transfer(Activity):
    pause_seconds = 2

    def __init__(self, fleet, ref):
        self.fleet, self.ref = fleet, ref

    def wait_for_link(self):
        """From the time that this returns, only another outage excuses a failure."""
        while True:
            began = time.monotonic()
            self.fleet.call("tab.dump", tab_id=self.ref)
            if not self.fleet.had_outage(began):
                return began
            time.sleep(0.2)


class Uploads(Transfer):
    def step(self):
        began, data = self.wait_for_link(), os.urandom(UPLOAD_BYTES)
        upload = Upload(self.ref, "photo.png", data)
        try:
            with Client(self.fleet.client.socket, timeout=PATIENCE_SECONDS) as client:
                while not upload.path:
                    stored = client.call(OP, **upload.next_part(time.monotonic()))
                    upload.take_result(stored, time.monotonic())
        except RoostError as error:
            self.fleet.excuse("uploads failed", began, error.message)
            return
        path = Path(upload.path)
        assert path.is_relative_to(self.fleet.host.home), f"{path} is not on the host"
        assert path.read_bytes() == data, f"{path} is not what was sent"
        self.fleet.count("uploads")


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            self.wfile.write(self.rfile.read())


class Forward(Transfer):
    def __init__(self, fleet, ref):
        super().__init__(fleet, ref)
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo)
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fleet.host.cleanups.append(lambda: (server.shutdown(), server.server_close()))
        here = own_port(fleet.client)
        fleet.call("forward.open", host=HOST, port=server.server_address[1], local_port=here)
        self.address = ("127.0.0.1", here)

    def step(self):
        began, data = self.wait_for_link(), os.urandom(ECHO_BYTES)
        try:
            with socket.create_connection(self.address, PATIENCE_SECONDS) as connection:
                connection.sendall(data)
                connection.shutdown(socket.SHUT_WR)
                echo = b"".join(iter(lambda: connection.recv(65536), b""))
        except OSError as error:
            self.fleet.excuse("forwarded connections ended", began, error)
            return
        assert data.startswith(echo), "a forward changed its bytes"
        if echo == data:
            self.fleet.count("forwarded connections")
        else:
            self.fleet.excuse("forwarded connections ended", began, f"after {len(echo)} bytes")

    def check(self):
        def forwards():
            listed = self.fleet.call("forward.list")["forwards"]
            return [(it["local_port"], it["connections"]) for it in listed]

        expect("the forwards, with their connections", forwards, [(self.address[1], 0)])
