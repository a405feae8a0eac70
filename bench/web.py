"""The page with 200 agents, in Chromium at phone size."""

import threading
import time
from contextlib import contextmanager
from itertools import cycle, pairwise

from playwright.sync_api import sync_playwright

from bench.common import Result, percentile, running_machine
from tests.harness.machine import program, wait_for
from tests.harness.web import Web

AGENTS, CHANGES, REPORTS_A_SECOND, SCROLL_PIXELS = 200, 60, 20, 6000
PHONE = {"viewport": {"width": 360, "height": 740}, "device_scale_factor": 2}
PHONE |= {"is_mobile": True, "has_touch": True}
ROWS = ".agents a.row"
# The wall clock, since two processes share no other.
WATCH_ROW = """href => {
    const row = document.querySelector(`.agents a[href="${href}"]`);
    const state = () => row.querySelector(".state").textContent, before = state();
    window.changed = new Promise(resolve => new MutationObserver((_, observer) => {
        if (state() === before) return;
        observer.disconnect();
        resolve(Date.now());
    }).observe(row, {subtree: true, childList: true, characterData: true}));
}"""
RECORD_FRAMES = """() => {
    window.painted = [];
    const note = at => { painted.push(at); requestAnimationFrame(note); };
    requestAnimationFrame(note);
}"""


def report(client, tab, lifecycle, action="preserve"):
    fields = {"source": "tool", "ownership_action": action, "lifecycle": lifecycle}
    client.call("tab.agent_report", tab_id=tab, **fields)


def latency(page, client, tab):
    samples = []
    for lifecycle in ("waiting", "working") * (CHANGES // 2):
        page.evaluate(WATCH_ROW, f"#/agent/{tab}")
        sent = time.time() * 1000
        report(client, tab, lifecycle)
        samples.append(page.evaluate("changed") - sent)
    return samples


@contextmanager
def busy(client, tabs):
    done = threading.Event()

    def keep_reporting():
        for tab, lifecycle in cycle((tab, it) for it in ("waiting", "working") for tab in tabs):
            if done.wait(1 / REPORTS_A_SECOND):
                return
            report(client, tab, lifecycle)

    thread = threading.Thread(target=keep_reporting)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def frame_times(page):
    """While the list scrolls down, and back."""
    devtools, scroller = page.context.new_cdp_session(page), page.locator(".agents .scroll")
    gesture = {"x": 180, "y": 400, "speed": 2000, "gestureSourceType": "mouse"}
    page.evaluate("painted.length = 0")
    devtools.send("Input.synthesizeScrollGesture", gesture | {"yDistance": -SCROLL_PIXELS})
    assert scroller.evaluate("it => it.scrollTop") > SCROLL_PIXELS / 2
    devtools.send("Input.synthesizeScrollGesture", gesture | {"yDistance": SCROLL_PIXELS})
    return [after - before for before, after in pairwise(page.evaluate("painted"))]


def spread(name, samples, target=""):
    yield Result(f"Web: {name}", "ms", samples)
    yield Result(f"Web: {name}, p95", "ms", [percentile(samples, 0.95)], target=target)


def measure():
    with running_machine() as machine, sync_playwright() as playwright:
        client, web = machine.client(), Web(machine)
        tabs = [machine.open("cat", title=f"agent {number}") for number in range(AGENTS)]
        for tab in tabs:
            report(client, tab, "working", "claim")
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(**PHONE)
        name, _, value = web.pair().cookie.partition("=")
        page.context.add_cookies([{"name": name, "value": value, "url": f"{web.url}/api/"}])
        page.goto(f"{web.url}/#/agents")
        wait_for(lambda: page.locator(ROWS).count() == AGENTS)
        yield from spread("a report to the DOM", latency(page, client, tabs[0]), "<= 300")
        with busy(machine.client(), tabs[1:]):
            samples = latency(page, client, tabs[0])
        yield from spread("the same, beside 20 reports a second", samples, "<= 300")
        page.evaluate(RECORD_FRAMES)
        yield from spread("a frame while scrolling", frame_times(page))
        with busy(machine.client(), tabs[1:]):
            samples = frame_times(page)
        yield from spread("a frame, beside 20 reports a second", samples)
        browser.close()
