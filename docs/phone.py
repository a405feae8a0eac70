"""Take the README's picture of the page: `python -m docs.phone docs/phone.png`.

The real Claude Code asks the question, against the mock model. The other agents are staged with
hooks. Given a folder, it also takes every screen, empty, full and failing, as contact sheets.
"""

import io
import sys
from pathlib import Path

from PIL import Image, ImageDraw

from docs.screenshot import check_out
from tests.harness import live
from tests.harness.browser import DESKTOP, PHONE, button, chromium, link, open_page, pair, see
from tests.harness.machine import Machine
from tests.harness.web import Web

GAP, CORNER = 24, 20
REPLY = """## The flaky test is fixed

`test_checkout` raced the **stock reservation**. It now waits for the order's event:

```python
order = await shop.wait_for("placed")
assert order.total == 42
```

- 200 runs in a row pass
- No other test used the old helper

Shall I open a pull request?"""
OTHERS = [
    ("fix flaky tests", "Stop", {"last_assistant_message": REPLY}),
    ("upgrade the router", "StopFailure", {"error": "server_error"}),
    ("write changelog", "PreToolUse", {"tool_name": "Read"}),
]


def stage(machine):
    check_out(machine, "orders", 12)
    machine.call("project.rename", project_id="1", name="shop")
    tabs = [live.start_agent(machine, "claude")]
    machine.call("tab.set_title", tab_id=tabs[0], title="migrate orders")
    live.prompt(machine, tabs[0], "Migrate the orders table. MOCK_TOOL")
    for title, event, fields in OTHERS:
        tabs.append(tab := machine.open("cat", title=title, cwd=str(machine.home / "project")))
        machine.hook(tab, "SessionStart", session_id=tab)
        machine.hook(tab, "UserPromptSubmit", session_id=tab, prompt=title)
        machine.hook(tab, event, session_id=tab, **fields)
    machine.wait_lifecycle(tabs[0], "waiting")
    return tabs


def sheet(pictures, columns, path, scale=1):
    width, height = pictures[0].size
    gap, rows = GAP * scale, -(-len(pictures) // columns)
    size = (columns * (width + gap) + gap, rows * (height + gap) + gap)
    whole, mask = Image.new("RGB", size, "#8794ad"), Image.new("L", (width, height))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, width, height), CORNER * scale, 255)
    for at, picture in enumerate(pictures):
        row, column = divmod(at, columns)
        whole.paste(picture, (gap + column * (width + gap), gap + row * (height + gap)), mask)
    whole.save(path, optimize=True)


class Album:
    """Each screen of one page, in light and in dark."""

    def __init__(self, page, web):
        self.page, self.web, self.taken = page, web, {"light": {}, "dark": {}}

    def take(self, name, text, route=None):
        if route is not None:
            self.page.goto(f"{self.web.url}/#/{route}")
        see(self.page, text)
        self.page.locator("#app [aria-disabled]").first.wait_for(state="detached")
        for scheme, pictures in self.taken.items():
            self.page.emulate_media(color_scheme=scheme)
            pictures[name] = Image.open(io.BytesIO(self.page.screenshot(animations="disabled")))

    def take_empty(self):
        self.take("pairing", "Pair with roost", "")
        pair(self.page, self.web)
        self.take("no items", "Nothing needs you")
        self.take("no agents", "No agents", "agents")

    def take_full(self, asking, finished):
        self.take("inbox", "Needs an answer", "")
        link(self.page, "migrate orders").click()
        self.take("dialog", "Yes")
        self.page.goto(f"{self.web.url}/#/")
        link(self.page, "fix flaky tests").click()
        self.take("reply", "Mark as seen")
        self.take("agents", "write changelog", "agents")
        self.take("replies", "Turn 1", f"agent/{finished}")
        self.take("screen", live.DIALOG["claude"], f"agent/{asking}/screen")
        self.take("changes", "field_20", f"agent/{finished}/changes")
        self.take("new", "First prompt", "new")
        self.take("device", "Sign out", "device")

    def take_failing(self, finished):
        self.take("closed", "has been dealt with", "item/999")
        self.page.context.set_offline(True)
        self.take("offline", "No connection", "")
        self.page.goto(f"{self.web.url}/#/agent/{finished}")
        self.page.get_by_label("Prompt").fill("Yes, open it, and ask Sam to review")
        button(self.page, "Send").click()
        self.take("unsure", "No word came back")


def main(target):
    machine, errors = Machine(), []
    try:
        live.wired(machine, "claude", command="npm run migrate -- --env staging")
        prefix, machine.prefix = machine.prefix, []
        web, machine.prefix = Web(machine), prefix
        is_survey = target.is_dir()
        kinds = [PHONE, DESKTOP] if is_survey else [PHONE | {"device_scale_factor": 2}]
        with chromium() as browser:
            albums = [Album(open_page(browser, errors, **kind), web) for kind in kinds]
            for album in albums:
                album.take_empty()
            asking, finished, *_ = stage(machine)
            for album in albums:
                album.take_full(asking, finished)
                album.take_failing(finished)
        if is_survey:
            for album, name, columns in zip(albums, ("phone", "desktop"), (5, 3), strict=True):
                for scheme, pictures in album.taken.items():
                    sheet(list(pictures.values()), columns, target / f"{name}-{scheme}.png")
        else:
            light, dark = albums[0].taken.values()
            sheet([light["inbox"], light["dialog"], dark["replies"], dark["changes"]], 4, target, 2)
    finally:
        machine.destroy()
        print(*errors, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
