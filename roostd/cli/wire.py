"""The verbs that show the wire as it is: `identify`, `rpc`, `events` and `schema`."""

import sys

from msgspec import DecodeError, json

import roost_protocol
from roost_protocol.mirror import ref_of
from roost_protocol.ref import Ref
from roostd.cli.refs import resolve
from roostd.cli.verbs import Invocation, option, switch, usage_error, verb


@verb("identify")
def identify(run: Invocation) -> None:
    """Name the daemon. With --json, also list its ops and their fields."""
    identity = run.call("identify", client_name="roostctl")
    shown = (f"{key}={value}" for key, value in identity.items() if key not in ("ops", "fields"))
    run.show(identity, "\n".join(shown))


@verb("rpc", option("op"), option("params", nargs="?", default="{}", help="JSON, or - for stdin"))
def rpc(run: Invocation) -> None:
    """Send any op and print its result."""
    text = sys.stdin.buffer.read() if run.args.params == "-" else run.args.params
    try:
        params = json.decode(text, type=dict)
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise usage_error(f"the params must be a JSON object: {error}") from None
    print(json.encode(run.call(run.args.op, **params)).decode())


@verb(
    "events",
    option("--tab", help="only this tab's events"),
    switch("--all-hosts", help="every connected host's too, each with its `host`"),
)
def events(run: Invocation) -> None:
    """Print each event as a line of JSON, until the daemon stops."""
    wanted = resolve(run, run.args.tab) if run.args.tab else ""
    with run.connect() as client:
        all_hosts = run.args.all_hosts or not Ref.parse(wanted).is_local
        stream = client.subscribe(all_hosts=all_hosts or None)
        client.set_timeout(None)
        for event in stream:
            if wanted in ("", ref_of(event)) or "revision" not in event:
                print(json.encode(event).decode(), flush=True)


@verb("schema")
def schema(run: Invocation) -> None:
    """Print the wire's JSON Schema. It needs no daemon."""
    print(json.format(json.encode(roost_protocol.schema())).decode())
