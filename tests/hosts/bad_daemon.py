"""A daemon gone wrong, for the real bridge on a host to connect to."""

import itertools
import json
import os
import socket
import sys
import threading

path, behaviour = sys.argv[1:]
tab = {
    "id": "1",
    "project_id": "1",
    "title": "a\x1b]0;b\x07\x1b[2Jc",
    "cwd": "/",
    "state": "none",
    "has_notification": False,
    "is_active": True,
    "user_titled": False,
    "position": 0,
    "created_at": 0,
    "last_active": 0,
    "hook_active": False,
}
RESULTS = {
    "session.identify": {
        "app_version": "9",
        "session_protocol": 7 if behaviour == "newer" else 6,
        "payload_kinds": [],
        "libghostty_build": "",
        "session_id": "s",
        "started_at": "",
    },
    "events.subscribe": {"revision": 0, "session_id": "s"},
    "tab.list": {
        "projects": [
            {"id": "1", "name": "p", "cwd": "/", "position": 0, "created_at": 0, "tabs": [tab]}
        ],
        "revision": 0,
    },
}


def serve(peer):
    for line in peer.makefile():
        op = json.loads(line)["op"]
        peer.sendall(
            json.dumps({"id": "1", "ok": True, "result": RESULTS.get(op, {})}).encode() + b"\n"
        )
        if op == "events.subscribe":
            if behaviour == "garbage":
                peer.sendall(os.urandom(999) + b"\n")
            if behaviour == "request":
                peer.sendall(b'{"id":"1","op":"tab.close","params":{"tab_id":"1"}}\n')
            if behaviour == "heavy":
                peer.sendall(b'{"x":[%b0]}\n' % (b"{}," * 2_000_000))
            while behaviour == "huge":
                peer.sendall(b"x" * 65536)
            for n in itertools.count(1) if behaviour == "flood" else ():
                event = {"event": "tab.title_changed", "data": {"tab_id": "1", "title": str(n)}}
                peer.sendall(json.dumps({"revision": n, "events": [event] * 200}).encode() + b"\n")


os.makedirs(os.path.dirname(path), 0o700)
server = socket.socket(socket.AF_UNIX)
server.bind(path)
server.listen()
print(flush=True)
while True:
    threading.Thread(target=serve, args=(server.accept()[0],)).start()
