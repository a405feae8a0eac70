"""The page in Chromium at a phone's size. Any console or CSP error fails a test."""

import io
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.features.test_dialogs import chosen, start_asker
from tests.harness import live, scripted
from tests.harness.browser import PHONE, button, chromium, heading, link, open_page, pair, see
from tests.harness.machine import REPOSITORY, wait_for
from tests.harness.menus import dialog_in
from tests.harness.sshd import Sshd
from tests.harness.web import Web

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    errors = []
    yield (page := open_page(browser, errors, **PHONE))
    print(page.locator("body").inner_text())  # Shown if the test failed.
    page.context.close()
    assert errors == []


def finished(machine, title, text):
    tab = scripted.start(machine)
    machine.call("tab.set_title", tab_id=tab, title=title)
    scripted.prompt(machine, tab, text)
    machine.wait_lifecycle(tab, "finished")
    return tab


def wait_options(machine):
    """The page draws a dialog again when its options have been read, and drops a tap just then."""
    (item,) = wait_for(lambda: machine.call("inbox.list")["items"])
    dialog_in(machine, item["ref"])


def photo(width, height):
    Image.new("RGB", (width, height), "teal").save(data := io.BytesIO(), "PNG")
    return {"name": "bug.png", "mimeType": "image/png", "buffer": data.getvalue()}


def install_wheel(folder):
    def run(*argv):
        subprocess.run(list(map(str, argv)), check=True, capture_output=True, cwd=folder)

    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "wheel", "--no-deps", REPOSITORY)
    (wheel,) = folder.glob("*.whl")
    run(folder / "venv/bin/pip", "install", "--no-compile", f"{wheel}[web]")
    return folder / "venv/bin"


def test_an_installed_copy_runs_a_real_agent_on_a_host(new_machine, page, tmp_path):
    machine, host = new_machine().install(install_wheel(tmp_path)), new_machine()
    network = live.Network(machine, command="echo from-the-phone > ran.txt")
    network.join(machine)
    Sshd(network.join(host, "claude")).admit(machine)
    host.write(".bash_profile", shlex.join(["export", *map("=".join, host.env.items())]))
    host.run("roostctl", "agent", "set", "claude", "--local")
    host.start()
    machine.run("roost", "host", "add", "box", "box")
    machine.prefix = []  # The server stays where the browser can reach it.
    web = Web(machine)

    page.goto(web.url)
    page.get_by_label("Code").fill(web.code().lower())
    button(page, "Pair this device").tap()
    see(page, "Nothing needs you")

    link(page, "New").tap()
    page.get_by_label("Machine").select_option("box")
    page.get_by_role("combobox", name="Agent").select_option("claude")
    page.get_by_label("Directory").fill("~/project")
    page.get_by_label("First prompt").fill("MOCK_TOOL")
    button(page, "Start agent").tap()
    wait_options(host)
    link(page, "Answer").tap()
    expect(page.locator(".command").first).to_have_text("echo from-the-phone > ran.txt")
    button(page, "Yes").tap()
    wait_for((host.home / "project/ran.txt").exists)

    see(page, "Tool finished.")
    link(page, "Agents").tap()
    page.get_by_label("Filter agents").fill("box")
    page.locator(".agents .row").tap()
    see(page, "Turn 1")
    page.get_by_role("tab", name="Changes").tap()
    see(page, "+from-the-phone")

    tab = next(tab for tab, it in host.tabs().items() if "ownership" in it)
    size = host.call("tab.dump", tab_id=tab)["cols"]
    page.get_by_role("tab", name="Screen").tap()
    expect(page.locator(".terminal")).to_contain_text("Tool finished.")
    page.get_by_label("Prompt").fill("MOCK_SLOW")
    button(page, "Send").tap()
    expect(page.get_by_label("Prompt")).to_have_value("")
    button(page, "Interrupt").tap()
    host.wait_tab(tab, ending="interrupted")
    assert host.call("tab.dump", tab_id=tab)["cols"] == size

    machine.run("roost", "host", "disconnect", "box")
    see(page, "box is away since")


def test_a_page_whose_scripts_are_refused_names_the_setting(web, browser):
    page = open_page(browser, [], **PHONE)
    with page.context:
        page.route("**/main.js", lambda route: route.fulfill(status=403))
        page.goto(web.url)
        see(page, "add it to web-url")


def test_a_browser_that_drops_the_cookie_is_told(web, page):
    page.route("**/api/pair", lambda route: route.fulfill(json={}))
    page.goto(f"{web.url}/#/pair/A0B1-C2D3")
    button(page, "Pair this device").tap()
    see(page, "did not keep the login")


def test_a_prompt_whose_answer_is_lost_is_kept_and_goes_in_once(web, page):
    tab = finished(web.machine, "first", "hello")
    pair(page, web).goto(f"{web.url}/#/agent/{tab}")
    box = page.get_by_label("Prompt")
    box.fill("only once")
    page.reload()
    expect(box).to_have_value("only once")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    tokens = []
    page.on("request", lambda it: it.method == "POST" and tokens.append(it.post_data_json["token"]))
    page.route("**/api/prompt", lose_the_answer)
    button(page, "Send").tap()
    see(page, "No word came back")
    page.unroute("**/api/prompt")
    sent = len(tokens)
    page.reload()
    see(page, "No word came back")
    see(page, "re: only once")
    expect(box).to_have_value("only once")
    assert len(tokens) == sent
    button(page, "Try again").tap()
    expect(box).to_have_value("")
    assert len(set(tokens)) == 1 and live.turn_count(web.machine, tab) == 2


def test_stale_data_says_so_and_a_revoked_device_keeps_its_draft(web, page):
    tab = finished(web.machine, "first", "hello")
    link(pair(page, web), "first").tap()
    page.get_by_label("Prompt").fill("precious")
    page.context.set_offline(True)
    see(page, "No connection to roost. Shown as of")
    finished(web.machine, "second", "meanwhile")
    page.context.set_offline(False)
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    expect(page.locator(".freshness")).to_be_empty()

    # As on a computer with no network but loopback.
    page.evaluate("Object.defineProperty(navigator, 'onLine', {value: false}) && null")
    (device,) = web.machine.json("roost", "web", "devices")["devices"]
    web.machine.run("roost", "web", "revoke", device["id"])
    see(page, "no longer paired")
    pair(page, web)
    assert "pair" not in page.url
    page.goto(f"{web.url}/#/agent/{tab}")
    expect(page.get_by_label("Prompt")).to_have_value("precious")
    web.machine.stop()
    see(page, "The daemon is not answering")


def test_hostile_text_stays_text_and_a_read_only_device_sees_no_actions(web, page):
    hostile = "<img src=x onerror=alert(1)> [a](javascript:alert(1)) ![b](/x.png) **bold**"
    tab = finished(web.machine, "<script>alert(1)</script>", hostile)
    link(pair(page, web, "--read-only"), "<script>alert(1)</script>").tap()
    expect(page.locator(".markdown strong")).to_have_text("bold")
    see(page, "<img src=x onerror=alert(1)>")
    expect(page.locator("main :is(img, script), .markdown a")).to_have_count(0)
    expect(page.locator(".detail :is(button, textarea)")).to_have_count(0)

    page.goto(f"{web.url}/#/agent/{tab}/screen")
    expect(page.locator(".terminal")).to_contain_text("<img src=x")
    expect(page.locator("main :is(img, textarea, .key)")).to_have_count(0)
    expect(link(page, "New")).to_have_count(0)


def test_a_row_stays_under_a_finger_and_acting_moves_on(web, page):
    finished(web.machine, "first", "one")
    finished(web.machine, "second", "two")
    row = link(pair(page, web), "first")
    row.hover()
    place = row.bounding_box()
    page.mouse.down()
    web.machine.report(urgent := web.machine.open("cat"), "claim", lifecycle="waiting")
    expect(page).to_have_title(re.compile(r"^\(3\)"))
    assert row.bounding_box() == place
    page.mouse.up()
    expect(heading(page, "first")).to_be_focused()

    web.machine.call("tab.close", tab_id=urgent)
    expect(page).to_have_title("(2) first · roost")
    button(page, "Mark as seen").tap()
    expect(heading(page, "second")).to_be_focused()
    expect(page).to_have_title("(1) second · roost")
    button(page, "Mark as seen").tap()
    see(page, "Nothing needs you")


def test_a_tap_begun_on_a_disarmed_option_chooses_nothing(machine, page):
    start_asker(machine)
    pair(page, Web(machine))
    # As soon as the options appear, a finger comes down on the first.
    page.evaluate(
        """() => new MutationObserver((_, observer) => {
            const option = document.querySelector(".option");
            if (!option) return;
            observer.disconnect();
            option.dispatchEvent(new PointerEvent("pointerdown", {bubbles: true}));
            option.dispatchEvent(new PointerEvent("pointerup", {bubbles: true}));
            option.dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 1}));
        }).observe(document.body, {childList: true, subtree: true})"""
    )
    link(page, "Needs an answer").tap()
    button(page, "Yes").tap()
    assert wait_for(lambda: chosen(machine)) == ["Yes make"]


def test_a_large_photo_is_scaled_and_a_long_reply_comes_as_it_is_read(web, page):
    tab = finished(web.machine, "first", "hello")
    pair(page, web).goto(f"{web.url}/#/agent/{tab}")
    page.locator("input[type=file]").set_input_files(photo(4096, 1024))
    expect(button(page, "Remove bug.png")).to_be_visible()
    page.reload()
    button(page, "Send").tap()
    path = page.locator(".markdown").get_by_text("re: See")
    with Image.open(path.inner_text().split()[-1]) as image:
        assert image.size == (2048, 512)

    other = web.machine.open("cat")
    web.machine.hook(other, "SessionStart")
    web.machine.hook(other, "UserPromptSubmit", prompt="go")
    text = "\n".join(f"- line {number}" for number in range(3000))
    web.machine.hook(other, "Stop", last_assistant_message=text)
    page.goto(f"{web.url}/#/agent/{other}")
    see(page, "line 0")
    lines = page.locator(".markdown li")
    assert lines.count() < 3000
    to_the_end = "all => (all.at(-1)?.scrollIntoView(), all.length)"
    wait_for(lambda: lines.evaluate_all(to_the_end) == 3000)


def test_keys_a_resume_and_signing_out(web, page):
    tab = scripted.install(web.machine, "claude").shell()
    web.machine.type(tab, "claude\r")
    web.machine.wait_text(tab, " ready")
    web.machine.wait_tab(tab, hook_active=True)
    pair(page, web).goto(f"{web.url}/#/agent/{tab}/screen")
    page.get_by_label("Prompt").fill("private")
    button(page, "Up").tap()
    expect(page.locator(".terminal")).to_contain_text("[A")
    small = """all => all.filter(it => it.checkVisibility({visibilityProperty: true})
        && Math.min(it.offsetWidth, it.offsetHeight) < 44).map(it => it.outerHTML)"""
    assert page.locator("a, button, textarea").evaluate_all(small) == []

    scripted.prompt(web.machine, tab, "after the arrow")
    web.machine.wait_lifecycle(tab, "finished")
    scripted.prompt(web.machine, tab, "hold")
    web.machine.wait_text(tab, "holding")
    os.kill(scripted.pid_of(web.machine, tab), signal.SIGKILL)
    link(page, "Inbox").tap()
    # Alone, since a row ignores a tap as it moves.
    expect(page.locator(".inbox .row")).to_have_text([re.compile("^Died")])
    link(page, "Died").tap()
    button(page, "Resume").tap()
    web.machine.wait_text(tab, "--resume")
    expect(heading(page, "Inbox")).to_be_visible()

    link(page, "Device").tap()
    button(page, "Sign out").tap()
    button(page, "Yes, sign out").tap()
    see(page, "You have signed out")
    assert page.evaluate("localStorage.length") == 0


def test_a_silent_stream_is_called_stale_and_renewed(web, page):
    page.clock.install()
    see(pair(page, web), "Nothing needs you")
    page.clock.pause_at(time.time() + 3600)
    page.clock.run_for(100)
    see(page, "No connection to roost")
    page.clock.resume()
    expect(page.locator(".freshness")).to_be_empty()


def test_a_screen_outlasts_hiding_and_a_keyboard_keeps_its_place(web, page):
    tab = finished(web.machine, "first", "hello")
    pair(page, web).goto(f"{web.url}/#/agent/{tab}/screen")
    page.reload()
    expect(page).to_have_title("(1) first · roost")
    expect(page.locator(".terminal .cursor")).to_be_visible()

    hide = """value => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(hide, True)
    expect(button(page, "Up")).to_be_disabled()
    scripted.prompt(web.machine, tab, "meanwhile")
    page.evaluate(hide, False)
    expect(page.locator(".terminal")).to_contain_text("meanwhile")

    expect(button(page, "Up")).to_be_enabled()
    button(page, "Up").press("Enter")
    expect(page.locator(".terminal")).to_contain_text("[A")
    expect(button(page, "Up")).to_be_focused()
    web.machine.call("tab.close", tab_id=tab)
    see(page, "tab has closed")


def test_a_new_agent_that_asks_first_is_shown_and_then_gets_its_prompt(web, page):
    machine = scripted.install(web.machine, "claude")
    machine.write(".bash_profile", f"export PATH={machine.env['PATH']}")
    machine.write("project/.roost/setup", "echo setting up\n")
    git = ["git", "-C", machine.home / "project", "-c", "user.name=a", "-c", "user.email=a@b"]
    for words in ("init", "add .", "commit -m first"):
        machine.run(*git, *words.split())
    link(pair(page, web), "New").press("Enter")
    page.get_by_role("combobox", name="Agent").select_option("claude")
    page.get_by_label("Directory").fill("~/project")
    page.get_by_label("First prompt").fill("hello")
    page.get_by_label("Worktree branch").fill("feature")
    page.keyboard.press("Enter")
    wait_options(machine)
    page.get_by_role("link", name="Answer", exact=True).click()
    see(page, "echo setting up")
    page.locator(".option").first.click()
    see(page, "re: hello")
