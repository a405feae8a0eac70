"""Debian's Chromium, as a phone or a desktop."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.harness.machine import PATIENCE_SECONDS, program

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1200, "height": 740}}
# Chromium logs every refusal and lost request. Those of the API are the page's to put in words.
LOST, OFFLINE = "Failed to load resource", "ERR_INTERNET_DISCONNECTED"


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        yield browser
        browser.close()


def open_page(browser, errors, **options):
    """A page of a new profile. Its exceptions and console errors, CSP's too, go to `errors`."""

    def log(message):
        is_from_api = message.text.startswith(LOST) and "/api/" in message.location["url"]
        if message.type == "error" and not is_from_api and OFFLINE not in message.text:
            errors.append(f"{message.text} at {message.location['url']}")

    page = browser.new_context(**options).new_page()
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.on("console", log)
    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    return page


def pair(page, web, *flags):
    page.goto(f"{web.url}/#/pair/{web.code(*flags)}")
    button(page, "Pair this device").click()
    expect(heading(page, "Inbox")).to_be_visible()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name)


def see(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()
