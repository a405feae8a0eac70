import json
import os
import time
from pathlib import Path

import pytest

from roost_protocol import RoostError
from roost_protocol.limits import MAX_FILE_BYTES
from roost_protocol.upload import MAX_PART_BYTES, MIN_PART_BYTES, Upload, safe_name
from roostd.features.files import rules
from roostd.features.files.rules import Stored
from tests.hosts.conftest import connect


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (".env", ".env"),
        ("Café menu (1).png", "Cafe_menu_1.png"),
        ("Shot at 9.41\u202fAM.png", "Shot_at_9.41_AM.png"),
        ("-rf", "rf"),
        ("图.png", "file.png"),
        ("a\n$(b)\udcff", "a_b"),
        ("x" * 200 + ".jpeg", "x" * 123 + ".jpeg"),
    ],
)
def test_names(given, expected):
    assert safe_name(given) == expected


def test_parts_follow_the_links_speed():
    def last_part(bytes_a_second):
        file, now = Upload("1", "a", bytes(MAX_FILE_BYTES)), 0
        for _ in range(12):
            size = len(file.next_part(now)["data"])
            now += 0.1 + size / bytes_a_second
            file.take_result({"upload": "u"}, now)
        return size

    assert last_part(10**8) == MAX_PART_BYTES
    assert last_part(8000) < 2 * MIN_PART_BYTES


def test_room_is_made_from_closed_tabs_first_and_never_from_fresh_uploads():
    third, now = rules.MAX_STORED_BYTES // 3, 10 * rules.FRESH_SECONDS
    stored = [Stored("open", "1", third, 0), Stored("closed", "2", third, 1)]
    stored.append(Stored("fresh", "2", third, now))
    assert [it.id for it in rules.to_evict(stored, {"1"}, now, third)] == ["closed"]
    assert len(rules.to_evict(stored, {"1"}, now, 2 * third)) == 2
    with pytest.raises(RoostError, match="store-full"):
        rules.to_evict(stored, {"1"}, now, 3 * third)


def test_put_file(daemon):
    def put(**params):
        return Path(daemon.call("session.put_file", name="a.png", data=b"one", **params)["path"])

    old, in_use, recent = put(), put(tab_id="1"), put()
    assert recent.read_bytes() == b"one" and recent.name == "a.png"
    assert (recent.stat().st_mode & 0o777, recent.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    for name in ("", ".", "..", "-a", "a/b", "a b", "a\n", "é", "a" * 129):
        assert daemon.refusal("session.put_file", name=name, data=b"") == "invalid-param"
    too_much = bytes(MAX_FILE_BYTES + 1)
    assert daemon.refusal("session.put_file", name="a", data=too_much) == "too-large"
    assert daemon.refusal("session.put_file", name="a", data=b"", tab_id="99") == "not-found"

    part = {"name": "b", "size": 2, "data": b"x"}
    upload = daemon.call("session.put_part", **part)["upload"]
    assert daemon.refusal("session.put_part", **part, upload=upload) == "invalid-param"
    assert daemon.refusal("session.put_part", **part, upload="..") == "invalid-param"
    for path in (old, in_use):
        os.utime(path, (0, time.time() - rules.KEEP_SECONDS - 1))
    daemon.run("roostctl", "session", "restart")
    whole = daemon.call("session.put_part", **part, upload=upload, offset=1)["path"]
    assert Path(whole).read_bytes() == b"xx"
    os.truncate(put(), rules.MAX_STORED_BYTES)
    assert [path.exists() for path in (old, in_use, recent)] == [False, True, True]
    assert daemon.refusal("session.put_file", name="a", data=b"x") == "store-full"


def test_put_reaches_the_tabs_host(new_machine):
    client, host = new_machine(), new_machine()
    connect(client, host)
    big, empty = client.write("a/my notes.txt", ""), client.write("b/my notes.txt", "")
    big.write_bytes(os.urandom(MAX_FILE_BYTES))
    os.truncate(client.write("huge", ""), MAX_FILE_BYTES + 1)
    for bad, why in (("a", "directory"), ("gone", "No such file"), ("huge", "10 MiB")):
        done = client.run("roost", "put", "box:1", big, bad, check=False)
        assert done.returncode == 1 and why in done.stderr
    assert not (host.state / "uploads").exists()

    stored = list(map(Path, client.run("roost", "put", "box:1", big, empty).stdout.split()))
    assert [path.read_bytes() for path in stored] == [big.read_bytes(), b""]
    assert all(path.is_relative_to(host.home) and path.name == "my_notes.txt" for path in stored)
    (file,) = json.loads(client.run("roost", "put", "--json", "1", empty).stdout)["files"]
    assert Path(file["path"]).is_relative_to(client.home)
    whole = client.call("session.put_file", tab_id="box:1", name="a", data=b"x")
    assert Path(whole["path"]).is_relative_to(host.home)


def test_a_released_host_is_named_as_too_old(new_machine, release):
    client = new_machine()
    connect(client, new_machine().install(release.scripts))
    said = client.run("roost", "put", "box:1", client.write("a", ""), check=False).stderr
    assert "too old" in said and "roost host update box" in said
