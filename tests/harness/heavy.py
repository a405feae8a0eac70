"""Requests that are large in each of the ways that JSON can be, and the memory that they take."""

import json
import re
import time
from pathlib import Path

SIZE = 15_000_000
REPORT_BYTES = 64 * 4096
TOO_LARGE = "frame-too-large"


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6


def open_sink(machine):
    """A tab that shows only the digits of its input."""
    tab = machine.open("sh", "-c", r"stty raw -echo opost; echo ready; exec tr -cd '0-9\n'")
    machine.wait_text(tab, "ready")
    return tab


def send(machine, sink, line):
    """The reply's error code if any, and the daemon's peak memory meanwhile."""
    pid, raw = machine.pid(), machine.raw_socket()
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    with raw, raw.makefile("rb") as replies:
        raw.sendall(line.encode() + b"\n")
        reply = json.loads(replies.readline())
    mark = str(time.time_ns())  # When this shows, the daemon has let go of what came before.
    machine.type(sink, f"{mark}\n")
    machine.wait_text(sink, mark)
    return reply.get("error", {}).get("code"), megabytes(pid, "VmHWM")


def report(client, tab, number):
    metadata = {f"key{key}": f"{number:08}" * 512 for key in range(64)}
    claim = {"source": "tool", "ownership_action": "claim", "metadata": metadata}
    client.call("tab.agent_report", tab_id=tab, **claim)


def lines(tab):
    """By name: what makes the line, and the error code that it gets."""

    def filled(template, unit, size=SIZE):
        return lambda: template.replace("TAB", tab).replace("*", unit * (size // len(unit)))

    def request(op, params, unit, size=SIZE):
        return filled(f'{{"id":"1","op":"{op}","params":{{{params}}}}}', unit, size)

    def many_keys():
        keys = ",".join(f'"{number:07}":"ab"' for number in range(SIZE // 15))
        return request("tab.agent_report", claim + '"metadata":{KEYS}', "x")().replace("KEYS", keys)

    claim = '"tab_id":"TAB","source":"tool","ownership_action":"claim",'
    title, write = '"tab_id":"TAB","title":', '"tab_id":"TAB","data":"*"'
    upload = '"name":"a.bin","data":"*"'
    return {
        "keys": (request("tab.write", write, "QUJD"), None),
        "short lines": (request("tab.write", write, "IyMN"), None),
        "arrows": (request("tab.write", write, "G1tB"), None),
        "an upload": (request("session.put_file", upload, "QUJD", 13_900_000), None),
        "a title": (request("tab.set_title", title + '"\\n*"', "x"), "invalid-param"),
        "a wide title": (request("tab.set_title", title + '"*\\u0100😀"', "x"), TOO_LARGE),
        "arguments": (request("tab.open", '"argv":[*"a"]', '"ab",'), TOO_LARGE),
        "metadata": (many_keys, TOO_LARGE),
        "an unknown field": (request("tab.list", '"x":[*0]', "{},"), TOO_LARGE),
        "a field's name": (request("tab.list", '"*":0', "x"), "unknown-field"),
        "an op's name": (filled('{"id":"1","op":"*"}', "x"), "unknown-op"),
        "an id": (filled('{"id":"*","op":"tab.list"}', "x"), None),
        "a wide id": (filled('{"id":"*😀","op":"tab.list"}', "x", 6_000_000), None),
        "no request": (filled('{"x":[*0]}', '{"a":[[]]},'), TOO_LARGE),
        "a name in no request": (filled('{"*":0}', "x"), "parse-error"),
        "a handshake": (filled('{"attach":"TAB","x":[*0]}', "[],"), TOO_LARGE),
        "a handshake that fits": (filled('{"attach":"TAB","x":[*0]}', "[[[]]],", 500_000), None),
        "no end": (filled('{"x":[*', "{},"), TOO_LARGE),
        "no JSON": (filled("*", '""'), "parse-error"),
    }
