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
STAND_INS = str.maketrans("⎿⏵⏺", "└▸●")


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


def stage(machine, host):
    network = Network(machine, command="npm run migrate")
    network.join(machine, "claude", "codex", "pi")
    Sshd(network.join(host, "codex")).admit(machine)
    machine.run("roostctl", "agent", "set", "claude,codex,pi", "--local")
    host.start()
    machine.run("roost", "host", "add", "buildbox", "box")
    machine.call("project.rename", project_id="1", name="shop")
    host.call("project.rename", project_id="1", name="infra")
    for where, agent, title, text, lifecycle in (
        (
            machine,
            "claude",
            "migrate orders",
            "Add the orders table and migrate. MOCK_TOOL",
            "waiting",
        ),
        (machine, "codex", "fix flaky tests", "MOCK_SLOW", "working"),
        (machine, "pi", "write changelog", "hello", "finished"),
        (host, "codex", "bump terraform", "MOCK_ERROR", "failed"),
    ):
        tab = start_agent(where, agent)
        where.call("tab.set_title", tab_id=tab, title=title)
        prompt(where, tab, text)
        where.wait_lifecycle(tab, lifecycle)
    for where in (machine, host):
        where.call("tab.set_title", tab_id="1", title="shell")


def open_ui(machine, theme, cols, rows):
    ui = Ui(machine, cols, rows)
    ui.screen.set_colors(*COLORS[theme])
    ui.wait_text("ctrl-b" if cols < 70 else "bump terraform")
    ui.command("2\x1b[D")  # A key that leaves Claude's dialog as it is, and fits it to the pane.
    ui.wait_text(DIALOG["claude"])
    ui.wait_gone("type to fit")
    return ui


def main(target):
    machine, host = Machine(), Machine()
    try:
        stage(machine, host)
        machine.call("agent.announce")
        machine.run("roost", "host", "disconnect", "buildbox")
        machine.run("roost", "host", "connect", "buildbox")
        if not target.is_dir():
            take_picture(open_ui(machine, "dark", 120, 30), COLORS["dark"][1], target)
            return
        for theme, (_, background) in COLORS.items():
            for cols, rows, keys in (
                (40, 24, "w"),
                (80, 24, " "),
                (200, 44, " put beside\rterra\r"),
            ):
                ui = open_ui(machine, theme, cols, rows)
                take_picture(ui, background, target / f"{theme}-{cols}.png")
                ui.command(keys)
                take_picture(ui, background, target / f"{theme}-{cols}-then.png")
                ui.process.terminate()
                ui.wait_exit()
    finally:
        machine.destroy()
        host.destroy()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
