"""Write the reference pages that come from the code: `python -m docs.generate`."""

import argparse
from importlib import import_module
from pathlib import Path

from msgspec import inspect

from roost_protocol.events import EVENTS, TRANSIENT
from roost_protocol.ops import OPS
from roostd.brands import BRANDS
from roostd.brands.registry import Catalog
from roostd.cli.main import COMMANDS, verbs_of
from roostd.cli.verbs import VERBS
from roostd.settings import TABLE
from roostd.ui.actions.table import ACTIONS
from roostd.ui.keys import label

DOCS = Path(__file__).parent
MARK = "<!-- Generated from here on by `python -m docs.generate`. -->\n"

# What is limited, the file and name of its constant, and what happens past it.
LIMITS = """
A request's line|limits.MAX_LINE_BYTES|`frame-too-large`; the connection goes on
A request once decoded: about 300,000 keys and values|limits.MAX_DECODED_BYTES|the same
A title or detail|limits.MAX_TITLE_CHARS|`invalid-param`; a program's title is cut
A name, source or session id|limits.MAX_NAME_CHARS|`invalid-param`
A notification's body|limits.MAX_BODY_CHARS|`invalid-param`
A prompt|limits.MAX_BODY_CHARS|`invalid-param`
Metadata keys|limits.MAX_METADATA_KEYS|`invalid-param`
A metadata value|limits.MAX_METADATA_VALUE_CHARS|`invalid-param`
A screen's columns|limits.MAX_COLUMNS|`invalid-param`
A screen's rows|limits.MAX_ROWS|`invalid-param`
Scrollback rows, by default|limits.SCROLLBACK_ROWS|the oldest go; sooner if very colourful
The `scrollback-rows` setting|limits.MAX_SCROLLBACK_ROWS|this is used; doctor says so
Earlier rows in a `tab.dump`|screen.MAX_DUMPED_ROWS|the newest are given
Directories suggested at once|choices.MAX_SUGGESTIONS|type more of the name
An attach frame|limits.MAX_ATTACH_FRAME_BYTES|an error frame, and the attach ends
Tabs|limits.MAX_TABS|`busy`
Projects|limits.MAX_PROJECTS|`busy`
Hosts|limits.MAX_HOSTS|`busy`
Ports shown for a tab|limits.MAX_PORTS_PER_TAB|the rest are left out
Forwards|limits.MAX_FORWARDS|`busy`
Forwarded connections to one host|limits.MAX_FORWARDED_CONNECTIONS|the next waits 5 s, then is reset
Those that a host takes from all clients|limits.MAX_DIALED_CONNECTIONS|the next is reset
Connections|limits.MAX_CONNECTIONS|`busy`
Prompts queued for a tab|queueing.MAX_QUEUED_PROMPTS|`busy`
Seconds that a prompt takes to go in|pacing.MAX_PASTE_SECONDS|`stalled`
Input that a tab has not read|limits.MAX_UNREAD_INPUT_BYTES|`busy`
Replies that a client has not read|limits.MAX_UNREAD_REPLY_BYTES|its requests wait
Events or output that a client has not read|limits.MAX_UNREAD_STREAM_BYTES|it is disconnected
All clients' buffers|limits.MAX_BUFFERED_CLIENT_BYTES|the heaviest is disconnected
Commits that a stream can resume over|limits.MAX_REPLAY_COMMITS|`replay-expired`
A reply|limits.MAX_REPLY_CHARS|it is cut
Turns kept for a tab|limits.MAX_TURNS_PER_TAB|the oldest go
Turns kept in all|retention.MAX_TURNS|the oldest go
Replies kept in all|retention.MAX_STORED_REPLY_BYTES|the oldest go
Words in a search|query.MAX_TERMS|`invalid-param`
Seconds that a search takes|database.MAX_READ_SECONDS|`timeout`
Closed tabs whose turns are kept|limits.MAX_CLOSED_TABS_WITH_TURNS|the oldest go
Agents remembered|limits.MAX_AGENTS|the oldest that has ended goes
Earlier sessions of an agent|limits.MAX_PAST_SESSIONS|the oldest go
An ended agent's last screen|limits.MAX_SCREEN_CHARS|its top is cut
Last screens that are not in the store|limits.MAX_SCREENS_IN_MEMORY|the oldest go
Signals that `roost why` shows|limits.MAX_EVIDENCE_PER_TAB|the oldest go
Nesting of processes|processes.MAX_ANCESTORS|a hook is placed by its tab id alone
Nesting in an agent's JSON settings|jsontree.MAX_DEPTH|the file is left whole
A program's copy|osc.MAX_CLIPBOARD_BYTES|it is not copied, and you are told
An upload|limits.MAX_FILE_BYTES|`too-large`
Uploads kept|rules.MAX_STORED_BYTES|those over an hour old go; else `store-full`
A hook's payload|limits.MAX_HOOK_PAYLOAD_BYTES|it is cut, and still counts as its event
Prompts, dialogs and endings waiting for a daemon|limits.MAX_SPOOLED_VITAL_HOOKS|dropped
Other hooks waiting for a daemon|limits.MAX_SPOOLED_HOOKS|dropped; doctor says so
Tool hooks waiting for a daemon|limits.MAX_SPOOLED_TOOL_HOOKS|the oldest go; doctor says so
A tab's output while there is no daemon|keeper.MAX_GAP_BYTES|the oldest goes
Seconds that a push server takes to answer|posting.PUSH_SECONDS|it is tried again; doctor says so
Pushes that a client has not read|watchers.MAX_UNREAD_PUSHES|it misses the next
Web Pushes waiting for one device|pusher.MAX_PUSHES_PER_DEVICE|it misses the next
The store's write-ahead log|limits.MAX_STORE_LOG_BYTES|saving waits while it is emptied
A log file|limits.MAX_LOG_BYTES|it rotates; three are kept
"""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |\n" for line in lines
    )


def amount(constant):
    stem, _, name = constant.partition(".")
    (module,) = [
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        for root, package in ((DOCS.parent, "roostd"), (DOCS.parent / "protocol", "roost_protocol"))
        for pattern in (f"{stem}.py", f"{stem}/__init__.py")
        for path in (root / package).rglob(pattern)
        if f"\n{name} = " in path.read_text()
    ]
    value = getattr(import_module(module), name)
    if name.endswith("_BYTES"):
        return f"{value / 1024**2:g} MiB"
    return f"{value:,}" + " characters" * name.endswith("_CHARS")


def limits():
    rows = [line.split("|") for line in LIMITS.strip().splitlines()]
    return table(["What", "Limit", "Past it"], [[a, amount(b), c] for a, b, c in rows])


def config():
    def shown(default):
        return f"`{('off', 'on')[default] if isinstance(default, bool) else default}`".replace(
            "``", ""
        )

    rows = [[f"`{key}`", shown(it.default), it.help] for key, it in TABLE.items()]
    return "## Keys\n\n" + table(["Key", "Default", "What it does"], rows)


def keys():
    rows = [
        [", ".join(f"`{label(key)}`" for key in it.keys), f"`{it.name}`", it.label]
        for it in ACTIONS
    ]
    return "## Actions\n\n" + table(["After the prefix", "Action", "What it does"], rows)


def fields(shape):
    return ", ".join(f"`{f.name}{'?' * (not f.required)}`" for f in inspect.type_info(shape).fields)


def about(thing):
    return " ".join((thing.__doc__ or "").split())


def wire():
    ops = [
        [
            f"`{name}`",
            fields(op.params),
            fields(op.result),
            "Test mode. " * op.test_only + about(op.params),
        ]
        for name, op in OPS.items()
    ]
    events = [
        [f"`{name}`" + " †" * (name in TRANSIENT), fields(data), about(data)]
        for name, data in EVENTS.items()
    ]
    return (
        f"## Ops\n\n{table(['Op', 'Params', 'Result', 'What it does'], ops)}\n"
        f"## Events\n\n† is left out of a replay.\n\n{table(['Event', 'Data', 'Note'], events)}"
    )


def usage(name):
    parser = argparse.ArgumentParser(prog=name, add_help=False)
    for flags, settings in VERBS[name].options:
        parser.add_argument(*flags, **settings)
    return " ".join(parser.format_usage().split()[1:])


def cli():
    return "\n".join(
        f"## {program}\n\n"
        + table(
            ["Command", "What it does"],
            [
                [f"`{usage(name)}`", about(VERBS[name].run)]
                for word in words
                for name in sorted(verbs_of(program, word))
            ],
        )
        for program, words in COMMANDS.items()
    )


def status_sources(brand):
    states = ", ".join(dict.fromkeys(rule.state for rule in brand.screen))
    found = {"hooks": brand.hooks, "plugin": brand.plugins, f"screen ({states})": states}
    return ", ".join(name for name, has in found.items() if has)


def resume(brand):
    if brand.is_wirable and brand.resume.command:
        return f"`{' '.join(brand.resume.command)} ID`"
    if brand.is_wirable and not brand.resume.latest:
        return "none"
    return f"offered: `{' '.join(brand.resume.latest or brand.programs[:1])}`"


def agents():
    built_in = Catalog({}).brands
    rows = [
        [it.title, f"`{it.name}`", status_sources(it), resume(it), it.tried or "not run", it.notes]
        for it in built_in.values()
    ]
    return table(["Agent", "Name", "Status from", "Resume", "Run", "Notes"], rows)


def pages():
    """Each page as it should be: its own opening, then the generated part."""
    for generate in (limits, wire, cli, config, agents, keys):
        path = DOCS / f"{generate.__name__}.md"
        yield path, f"{path.read_text().partition(MARK)[0]}{MARK}\n{generate()}"


if __name__ == "__main__":
    BRANDS.adopt(Catalog({}))  # Not the brands of whoever runs this.
    for path, text in pages():
        path.write_text(text)
