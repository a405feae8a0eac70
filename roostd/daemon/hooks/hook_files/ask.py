"""Fetch a spooled hook's answer. It imports almost nothing, since the agent is waiting."""

import _socket
import os
import sys

ANSWER_SECONDS = 0.25
MAX_ANSWER_BYTES = 1024 * 1024
OPENING = b'{"id":"1","ok":true,"result":'

reply = b""
try:
    daemon = _socket.socket(_socket.AF_UNIX)
    daemon.settimeout(ANSWER_SECONDS)
    daemon.connect(sys.argv[1])
    daemon.sendall(b'{"id":"1","op":"hook.answer","params":{"pid":%d}}\n' % os.getpid())
    while not reply.endswith(b"\n") and (more := daemon.recv(MAX_ANSWER_BYTES)):
        reply += more
except OSError:
    pass
answered = reply.startswith(OPENING) and reply.endswith(b"}\n")
try:
    os.write(1, reply[len(OPENING) : -2] + b"\n" if answered else b"{}\n")
    if not answered:  # A daemon that turned the connection away has yet to hear of the hook.
        bell = sys.argv[0].removesuffix("ask.py") + "bell"
        os.write(os.open(bell, os.O_RDWR | os.O_NONBLOCK), b"\n")
finally:
    os._exit(0)
