"""`roost web …`: the page for a phone, and who may use it."""

import os
import sys
import time

from roost_protocol import RoostError
from roost_protocol.times import ago
from roostd import settings
from roostd.cli.verbs import Invocation, option, switch, table, verb
from roostd.web import setup
from roostd.web.addresses import MAX_PORT, Addresses
from roostd.web.login.store import CODE_SECONDS, Logins

HEADER = ("ID", "NAME", "MAY", "PAIRED", "OPENED", "AT")
ONLY_HERE = "the web server and its devices belong to one machine"
# Black on white, whatever the terminal's colours: not every camera reads an inverted code.
QR_ROW = "\x1b[38;5;231;48;5;16m{}\x1b[0m"
QR_BLOCKS = {(0, 0): "█", (0, 1): "▀", (1, 0): "▄", (1, 1): " "}


def port(text: str) -> int:
    """An argument's type. argparse puts its name in the message for a bad value."""
    if not 0 <= (number := int(text)) <= MAX_PORT:
        raise ValueError(text)
    return number


@verb("web", option("--port", type=port, help="in place of web-port; 0 takes any free one"))
def serve(run: Invocation) -> None:
    """Serve the page for your phone, on loopback. See also `web pair`, `devices` and `revoke`."""
    run.refuse_host(ONLY_HERE)
    setup.require_extra()
    run.call("identify")
    run.close()
    command = [sys.executable, "-P", "-m", "roostd.web", f"--socket={run.socket}"]
    command += [f"--port={run.args.port}"] * (run.args.port is not None) + ["--json"] * run.json
    os.execv(sys.executable, command)


@verb("web pair", switch("--read-only", help="the device may look, but not act"))
def pair(run: Invocation) -> None:
    """Print a QR code and a short code, which let one device in."""
    run.refuse_host(ONLY_HERE)
    setup.require_extra()
    run.call("client.check_user")  # A paired device can answer dialogs.
    config, server = settings.load(), setup.running()
    public = setup.public_in(config)
    base = server.url if server else Addresses(setup.port_in(config), public).best
    code, expires_at = Logins(setup.folder()).mint(read_only=run.args.read_only)
    url = f"{base}/#/pair/{code}"
    if not run.json:
        _print_qr(url)
    lines = [
        f"Scan this, or open {base} and type the code:\n\n    {code}\n",
        f"It works once, for {CODE_SECONDS // 60} minutes"
        + (", and pairs a device that can only look." if run.args.read_only else "."),
        *["A phone cannot reach that address: see web-url in docs/web.md."] * (not public),
    ]
    found = {"code": code, "url": url, "expires_at": expires_at, "read_only": run.args.read_only}
    run.show(found, "\n".join(lines))
    if not server:
        run.warn("the web server is not running; start it with `roost web`")
    elif server.public != public:
        run.warn(f"web-url has changed since the web server started; {server.how_to_restart}")


@verb("web devices")
def devices(run: Invocation) -> None:
    """List the paired devices."""
    run.refuse_host(ONLY_HERE)
    paired, now = Logins(setup.folder()).devices(), time.time()
    rows = [
        (
            *(it.id, it.name, "look" if it.read_only else "act"),
            *(ago(now - it.paired_at), ago(now - it.seen_at), it.origin),
        )
        for it in paired
    ]
    text = table(HEADER, rows) if rows else "No device is paired. `roost web pair` lets one in."
    run.show({"devices": [it.shown() for it in paired]}, text)


@verb("web revoke", option("id", metavar="ID", help="a device's id, or its name"))
def revoke(run: Invocation) -> None:
    """Shut a device out, and end its streams and pushes."""
    run.refuse_host(ONLY_HERE)
    try:
        device = Logins(setup.folder()).revoke(run.args.id)
    except OSError as error:
        raise RoostError("failed", f"the device is still paired: {error}") from None
    run.show({"revoked": device.shown()}, f"Revoked {device.id} ({device.name}).")


def _print_qr(url: str) -> None:
    import segno

    if sys.stdout.encoding != "utf-8":
        segno.make_qr(url).terminal(border=2)
        return
    rows = [list(row) for row in segno.make_qr(url).matrix_iter(border=3)]
    rows.append([0] * len(rows[0]))  # A code has an odd number of rows, and a line shows two.
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        line = "".join(QR_BLOCKS[pair] for pair in zip(upper, lower, strict=True))
        print(QR_ROW.format(line) if sys.stdout.isatty() else line)
