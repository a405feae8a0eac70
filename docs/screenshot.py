"""Take the README's picture from a real run: `python -m docs.screenshot docs/screenshot.png`.

Real agents talk to the mock model, one of them on an SSH host. Given a folder, it takes every
size in light and dark instead.
"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.harness.live import DIALOG, Network, prompt, start_agent
from tests.harness.machine import Machine
from tests.harness.sshd import Sshd
from tests.ui.conftest import Ui

COLORS = {"dark": ("#dcdcdc", "#16181d"), "light": ("#24292f", "#ffffff")}
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 10
FONTS = {
    False: ImageFont.truetype("DejaVuSansMono.ttf", 15),
    True: ImageFont.truetype("DejaVuSansMono-Bold.ttf", 15),
}
# These are missing from the monospaced font.
STAND_INS = str.maketrans("⎿⏵⏺⎇", "└▸●⌥")


def take_picture(ui, background, path):
    while ui.pump(0.4):
        pass
    dump = ui.screen.dump_resolved()
    size = (dump.cols * CELL_WIDTH + 2 * MARGIN, dump.rows * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, background)
    canvas = ImageDraw.Draw(image)
    placed = [(MARGIN + c.col * CELL_WIDTH, MARGIN + c.row * CELL_HEIGHT, c) for c in dump.cells]
    for x, y, cell in placed:
        canvas.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), cell.bg)
    for x, y, cell in placed:
        canvas.text((x, y), cell.text.translate(STAND_INS), cell.fg, FONTS[cell.bold])
    image.save(path, optimize=True)


def check_out(machine, branch, lines):
    """Put the project on a branch that has changed so many lines."""

    def git(*words):
        author = ("-c", "user.name=me", "-c", "user.email=me@example.com")
        machine.run("git", "-C", "project", *author, *words)

    def columns(numbers):
        return "".join(f"ALTER TABLE orders ADD field_{it} text;\n" for it in numbers)

    machine.write("project/orders.sql", columns(range(9)))
    git("checkout", "-B", "main")
    git("add", ".")
    git("commit", "-m", "Add orders")
    git("checkout", "-b", branch)
    machine.write("project/orders.sql", columns(range(3, 9 + lines)))


def stage(machine, host):
    network = Network(machine, command="npm run migrate")
    network.join(machine, "claude", "codex")
    Sshd(network.join(host, "pi")).admit(machine)
    for where, branch, lines in ((machine, "orders", 42), (host, "changelog", 7)):
        check_out(where, branch, lines)
        where.write(".bash_profile", f"PS1='\\W $ ' PATH={where.env['PATH']}")
        where.write(".bashrc", "PS1='\\W $ '")
    machine.run("roostctl", "agent", "set", "claude,codex,pi", "--local")
    machine.start()
    host.start()
    machine.run("roost", "host", "add", "buildbox", "box")
    machine.call("project.rename", project_id="1", name="shop")
    host.call("project.rename", project_id="1", name="docs")
    for where, agent, title, text, lifecycle in (
        (machine, "claude", "migrate orders", "Migrate the orders table. MOCK_TOOL", "waiting"),
        (machine, "codex", "fix flaky tests", "MOCK_SLOW", "working"),
        (host, "pi", "write changelog", "hello", "finished"),
    ):
        tab = start_agent(where, agent)
        where.call("tab.set_title", tab_id=tab, title=title)
        prompt(where, tab, text)
        where.wait_lifecycle(tab, lifecycle)
    for where in (machine, host):
        where.call("tab.close", tab_id="1")


def open_ui(machine, theme, cols, rows):
    ui = Ui(machine, cols, rows)
    ui.screen.set_colors(*COLORS[theme])
    ui.wait_text("ctrl-b" if cols < 70 else "BUILDBOX")
    ui.command("1\x02F")
    return ui


def split(ui):
    ui.command("-\x02,shell\rgit status -sb; git diff --stat\r")
    ui.wait_text("1 file changed")
    ui.command("o" + "\x02+" * 4 + "\x02F")
    ui.wait_text(DIALOG["claude"], "+42")


def take_every_size(machine, folder):
    screens = {"main": "F", "form": "N", "help": "?", "inbox": "i", "review": "g"}
    for theme, (_, background) in COLORS.items():
        for cols, rows in ((45, 24), (80, 24), (200, 44)):
            ui = open_ui(machine, theme, cols, rows)
            for name, key in screens.items():
                ui.command(key)
                take_picture(ui, background, folder / f"{theme}-{cols}-{name}.png")
                ui.type("\x03" * (name != "main"))
            ui.process.terminate()
            ui.wait_exit()


def main(target):
    machine, host = Machine(), Machine()
    try:
        stage(machine, host)
        machine.call("agent.announce")
        machine.run("roost", "host", "disconnect", "buildbox")
        machine.run("roost", "host", "connect", "buildbox")
        split(ui := open_ui(machine, "dark", 120, 38))
        take_picture(ui, COLORS["dark"][1], target / "readme.png" if target.is_dir() else target)
        if target.is_dir():
            ui.command("d")
            ui.wait_exit()
            take_every_size(machine, target)
    finally:
        machine.destroy()
        host.destroy()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
