"""A real ntfy server on loopback, and a mock for the ways in which one fails."""

import json
import subprocess
import threading
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.harness.machine import TOOLS, program, wait_for
from tests.harness.ports import own_port

TOPIC = "unguessable-topic"


class Ntfy:
    def __init__(self, machine, *, locked=False):
        installed = TOOLS / "ntfy/bin/ntfy"
        ntfy = installed if installed.exists() else program("ntfy")
        self.port, self.token = own_port(machine), ""
        self.url = f"http://127.0.0.1:{self.port}/{TOPIC}"
        config = f"listen-http: 127.0.0.1:{self.port}\n"
        config += "visitor-request-limit-burst: 100000\n"  # The tests poll it.
        if locked:
            self.token = "tk_" + "s3cret".ljust(29, "x")
            hashed = machine.run(
                ntfy, "user", "hash", input="pass@word\npass@word\n"
            ).stdout.split()
            config += f"auth-file: {machine.home}/auth.db\nauth-default-access: deny-all\n"
            config += f"auth-users: ['me:{hashed[-1]}:admin']\nauth-tokens: ['me:{self.token}']\n"
        path = machine.write("ntfy.yml", config)
        machine.popen(ntfy, "serve", "--config", path, stderr=subprocess.DEVNULL)
        wait_for(self._is_up)

    def _is_up(self):
        with suppress(ConnectionError):
            return self._get("/v1/health")

    def _get(self, path):
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return response.read()
        finally:
            connection.close()

    def messages(self):
        return [json.loads(line) for line in self._get(f"/{TOPIC}/json?poll=1").splitlines()]

    def wait(self, count):
        wait_for(lambda: len(self.messages()) >= count, self.messages)
        return self.messages()


class Faulty:
    """Answers with `statuses` in turn, and then 200. None hangs. It repeats the token each time."""

    def __init__(self, machine, *statuses):
        self.posts, answers, over = [], iter(statuses), threading.Event()
        posts = self.posts

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                posts.append(self.headers)
                if (status := next(answers, 200)) is None:
                    over.wait()
                    return
                self.send_response(status, self.headers["Authorization"])
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}/{TOPIC}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        machine.cleanups.append(lambda: (over.set(), server.shutdown(), server.server_close()))
