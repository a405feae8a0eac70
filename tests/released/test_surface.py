"""Whatever the release offered is still offered: on the wire, in commands, and from Python."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from roost_protocol import schema
from tests.harness.machine import SCRIPTS

LIMITS = {"maximum": max, "maxLength": max, "maxItems": max, "maxProperties": max}
LIMITS |= {"minimum": min, "minLength": min, "minItems": min}


def facts(bundle, shape, path):
    """Flatten a shape to {(path, what): value}. The names of its types are no part of the wire."""
    if "$ref" in shape:
        return facts(bundle, bundle["$defs"][shape["$ref"].rpartition("/")[2]], path)
    found = {(path, key): shape[key] for key in (*LIMITS, "pattern") if key in shape}
    found |= {(path, f"may be {value!r}"): True for value in shape.get("enum", ())}
    if "type" in shape:
        found[path, f"may be of type {shape['type']}"] = True
    for choice in shape.get("anyOf", ()):
        found |= facts(bundle, choice, path)
    for part in ("items", "additionalProperties"):
        if isinstance(shape.get(part), dict):
            found |= facts(bundle, shape[part], f"{path}[]")
    for name, field in shape.get("properties", {}).items():
        found[f"{path}.{name}", "required"] = name in shape.get("required", ())
        if "default" in field:
            found[f"{path}.{name}", "default"] = field["default"]
        found |= facts(bundle, field, f"{path}.{name}")
    return found


def wire_facts(bundle, sent_by_client):
    side = "params" if sent_by_client else "result"
    shapes = {name: op[side] for name, op in bundle["ops"].items()}
    for name, shape in bundle["envelopes"].items():
        if name.endswith("request") == sent_by_client:
            shapes[f"envelope {name}"] = shape
    if not sent_by_client:
        shapes |= {f"event {name}": shape for name, shape in bundle["events"].items()}
    return {key: v for name in shapes for key, v in facts(bundle, shapes[name], name).items()}


def test_every_request_is_still_valid(release):
    old, new = (wire_facts(bundle, sent_by_client=True) for bundle in (release.schema, schema()))
    assert ("tab.open.argv", "required") in old
    paths = {path for path, _ in old}

    def holds(path, what):
        was, now = old.get((path, what)), new.get((path, what))
        if what in LIMITS:
            return now is None or (was is not None and LIMITS[what](was, now) == now)
        if what == "required":
            return now is False or now == was
        return (path, what) not in old or ((path, what) in new and now == was)

    # A new field of an old shape counts too, since it must be optional.
    added = [key for key in new if key[0] in paths or key[0].rpartition(".")[0] in paths]
    added = [key for key in added if key[0] in paths or key[1] == "required"]
    assert [key for key in sorted({*old, *added}) if not holds(*key)] == []


def test_every_result_and_event_still_has_its_fields(release):
    old, new = (wire_facts(bundle, sent_by_client=False) for bundle in (release.schema, schema()))
    assert ("event tab.opened.tab.ownership.source", "required") in old
    assert [key for key in old if key not in new] == []
    assert [key for key in old if key[1] == "required" and old[key] and not new[key]] == []
    for version in ("schema_version", "protocol_version", "session_protocol_version"):
        assert schema()[version] == release.schema[version]


def test_the_daemon_serves_every_op_and_param(new_machine, release):
    old, new = (
        new_machine(ROOST_TEST_MODE="1").install(scripts).start().call("identify")
        for scripts in (release.scripts, SCRIPTS)
    )
    assert "tab.open" in old["ops"] and set(old["ops"]) <= set(new["ops"])
    assert [
        op for op in old["fields"] if not set(old["fields"][op]) <= set(new["fields"][op])
    ] == []


def offered(text):
    """The flags, the choices and the verbs in a page of help."""
    usage = text.partition("\n\n")[0]
    verbs = re.findall(r"^  ([a-z][a-z-]*)  ", text, re.M) if " COMMAND [--json]" in usage else []
    flags = re.findall(r"(?:^  |, )(--?[a-z][a-z-]*)( [A-Z{])?", text, re.M)
    choices = ",".join(re.findall(r"\{([^ }]+)\}", usage)).split(",")
    return {flag + " VALUE" * bool(value) for flag, value in flags} | {*choices} - {""}, verbs


@pytest.mark.parametrize("program", ["roost", "roostctl", "roostd"])
def test_every_verb_and_flag(machine, release, program):
    def accepts(*words):
        return machine.run(SCRIPTS / program, *words, "--help", check=False).returncode == 0

    def compare(words):
        old, new = (
            machine.run(scripts / program, *words, "--help").stdout
            for scripts in (release.scripts, SCRIPTS)
        )
        (flags, verbs), (our_flags, our_verbs) = offered(old), offered(new)
        assert flags or verbs, words
        for flag, choices in re.findall(r"^  (--[a-z-]+) \{([^ }]+)\}", old, re.M):
            if hidden := set(choices.split(",")) - our_flags:  # Help may abridge a long list.
                assert not accepts(*words, flag, "no-such-choice"), words
                our_flags |= {it for it in hidden if accepts(*words, flag, it)}
        assert flags <= our_flags and set(verbs) <= set(our_verbs), words
        return [[*words, verb] for verb in verbs]

    # These are in no menu, since their first word is a verb too.
    unlisted = {"roost": ["mcp install", "mcp uninstall"], "roostd": ["client-bridge"]}
    level = [[], *map(str.split, unlisted.get(program, ()))]
    with ThreadPoolExecutor(2) as pool:
        while level:
            level = [words for found in pool.map(compare, level) for words in found]


DESCRIBE = """
import inspect, json, roost_protocol

def parameters(function):
    return [
        (each.name, each.kind.name, None if each.default is each.empty else repr(each.default))
        for each in inspect.signature(function).parameters.values()
    ]

signatures, bases = {}, {}
for name in roost_protocol.__all__:
    value = getattr(roost_protocol, name)
    if not inspect.isclass(value):
        signatures[name] = parameters(value) if callable(value) else []
        continue
    bases[name] = [base.__name__ for base in value.__mro__]
    for member, found in inspect.getmembers(value):
        if inspect.isfunction(found) and (member[0] != "_" or member.endswith("__")):
            signatures[f"{name}.{member}"] = parameters(found)
        elif member[0] != "_":
            signatures[f"{name}.{member}"] = []
print(json.dumps([signatures, bases]))
"""


def test_every_python_name_and_signature(machine, release):
    (old, old_bases), (new, new_bases) = (
        json.loads(machine.run(python, "-I", "-c", DESCRIBE).stdout)
        for python in (release.scripts / "python", sys.executable)
    )
    assert "Client.call" in old and old.keys() <= new.keys()
    for name, parameters in old.items():
        assert [each for each in new[name] if each in parameters] == parameters, name
        positional = [each for each in parameters if each[1].startswith("POSITIONAL")]
        assert new[name][: len(positional)] == positional, name
        added = [each for each in new[name] if each not in parameters]
        assert all(default or kind.startswith("VAR") for _, kind, default in added), name
    for name, bases in old_bases.items():
        assert set(bases) <= set(new_bases[name]), name
