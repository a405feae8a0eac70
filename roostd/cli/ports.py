"""`roost ports` and `roost forward`."""

from roost_protocol import RoostError
from roost_protocol.client import Json
from roostd.cli.verbs import Invocation, option, table, verb

ONLY_HERE = "a forward listens on this machine, and no other may manage it"


def port(text: str) -> int:
    """An argument's type. argparse puts its name in the message for a bad value."""
    if not 1 <= (number := int(text)) <= 65535:
        raise ValueError(text)
    return number


def local_port(text: str) -> int:
    return 0 if text == "0" else port(text)


@verb("ports")
def ports(run: Invocation) -> None:
    """List the TCP ports that each tab's processes listen on, on every host."""
    found = run.call("ports.list")
    here = {(it["host"], it["port"]): f"localhost:{it['local_port']}" for it in found["forwards"]}
    rows = [
        (
            *(it["tab"], it["port"], " ".join(it["addresses"]), it["program"], it["pid"]),
            *(here.get((it["host"], it["port"]), "-"), it["title"]),
        )
        for it in found["ports"]
    ]
    header = ("TAB", "PORT", "ADDRESS", "PROGRAM", "PID", "FORWARD", "TITLE")
    run.show(found, table(header, rows) if rows else "No tab listens on a port.")
    for host in [] if run.json else found["unasked"]:
        run.warn(host["reason"])


@verb(
    "forward",
    option("label", metavar="HOST", help="a connected host"),
    option("port", type=port, metavar="PORT", help="on its 127.0.0.1 or ::1"),
    option(
        "--local-port",
        type=local_port,
        metavar="N",
        help="the port here (default: the same; 0 takes a free one)",
    ),
)
def forward(run: Invocation) -> None:
    """Bring a host's port to loopback here, until `roost forward stop`. `forward ls` lists them."""
    run.refuse_host(ONLY_HERE)
    args = run.args
    try:
        done = run.call("forward.open", host=args.label, port=args.port, local_port=args.local_port)
    except RoostError as error:
        if error.code == "port-taken":
            fix = "choose another with --local-port N, or any free one with --local-port 0"
            raise RoostError(error.code, f"{error.message}: {fix}") from None
        raise
    stop = f"roost forward stop {done['forward']['local_port']}"
    run.show(done, f"forwarding {_route(done['forward'])}; `{stop}` ends it")


@verb("forward ls")
def list_forwards(run: Invocation) -> None:
    """List the forwards."""
    run.refuse_host(ONLY_HERE)
    found = run.call("forward.list")
    rows = [
        (it["local_port"], it["host"], it["port"], it["connections"], it.get("trouble", "ok"))
        for it in found["forwards"]
    ]
    header = ("HERE", "HOST", "PORT", "CONNECTIONS", "STATE")
    run.show(found, table(header, rows) if rows else "There are no forwards.")


@verb("forward stop", option("port", type=port, metavar="PORT", help="the port here"))
def stop_forward(run: Invocation) -> None:
    """Stop a forward, and end its connections."""
    run.refuse_host(ONLY_HERE)
    done = run.call("forward.close", local_port=run.args.port)
    run.show(done, f"stopped forwarding {_route(done['forward'])}")


def _route(forward: Json) -> str:
    return f"localhost:{forward['local_port']} to {forward['host']}'s port {forward['port']}"
