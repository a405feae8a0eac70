"""A real `roost web`, and devices that speak to it as a browser would."""

import http.client
import json
import time
from typing import NamedTuple

from tests.harness.machine import PATIENCE_SECONDS


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.json["error"]["code"]


class Stream:
    """Server-sent events."""

    def __init__(self, response):
        assert response.status == 200, response.read()
        self.response = response

    def __iter__(self):
        return self.events(PATIENCE_SECONDS)

    def events(self, seconds):
        """Heartbeats keep the socket's own timeout from ending a wait."""
        name, deadline = None, time.monotonic() + seconds
        for line in self.response:
            assert time.monotonic() < deadline, "the stream did not bring what was awaited"
            field, _, value = line.decode().partition(":")
            if field == "event":
                name = value.strip()
            elif field == "data":
                yield name, json.loads(value)

    def next(self, name, matching=lambda data: True):
        return next(data for event, data in self if event == name and matching(data))


class Device:
    def __init__(self, machine, origin, connect):
        self.machine, self.origin, self.connect = machine, origin, connect
        self.id = self.cookie = None

    def open(self, method, path, body=None, **headers):
        """A header's name has `_` for `-`, and None leaves it out."""
        usual = {"cookie": self.cookie, "host": self.origin.partition("//")[2]}
        if method == "POST":
            usual |= {"origin": self.origin, "content_type": "application/json"}
        sent = {k.replace("_", "-"): v for k, v in (usual | headers).items() if v is not None}
        connection = self.connect()
        self.machine.cleanups.append(connection.close)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, sent)
        response = connection.getresponse()
        self.machine.cleanups.append(response.close)
        return connection, response

    def request(self, method, path, body=None, **headers):
        connection, response = self.open(method, path, body, **headers)
        answer = Answer(response.status, response.headers, response.read())
        connection.close()
        return answer

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.request("POST", path, {} if body is None else body, **headers)

    def stream(self, path):
        return Stream(self.open("GET", path)[1])

    def pair(self, code, name="phone"):
        answer = self.post("/api/pair", {"code": code, "name": name})
        assert answer.status == 200, answer
        self.id = answer.json["device"]["id"]
        self.cookie = answer.headers["set-cookie"].partition(";")[0]
        return answer


class Web:
    def __init__(self, machine, port=0, **env):
        self.machine, self.output = machine, machine.home / "web.log"
        with self.output.open("a") as output:
            self.process = machine.popen(
                "roost", "web", "--json", "--port", port, stderr=output, env=machine.env | env
            )
        line = self.process.stdout.readline()
        assert line, self.log()
        self.port = json.loads(line)["port"]
        self.url = f"http://127.0.0.1:{self.port}"

    def log(self):
        return self.output.read_text()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)

    def code(self, *flags):
        return self.machine.json("roost", "web", "pair", *flags)["code"]

    def stranger(self):
        return Device(self.machine, self.url, self.connect)

    def pair(self, *flags, name="phone"):
        device = self.stranger()
        device.pair(self.code(*flags), name)
        return device

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)
