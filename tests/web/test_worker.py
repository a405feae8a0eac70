"""The service worker, in Chromium. Pushes are handed to it by DevTools, with no subscription."""

import json
from urllib.parse import quote

import pytest
from playwright.sync_api import sync_playwright

from tests.harness.machine import PATIENCE_SECONDS, program, wait_for
from tests.harness.ports import own_port
from tests.harness.push_service import PushService
from tests.harness.steady import copy_package
from tests.harness.web import Web

pytestmark = pytest.mark.slow

SHOWN = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
    .map(it => ({title: it.title, body: it.body, hash: it.data.hash}))"""
# Listing notifications makes Chromium forget one that it has stored and not yet shown.
COUNT_SHOWN = """() => {
    const show = registration.showNotification.bind(registration);
    self.shown = 0;
    registration.showNotification = (...given) => show(...given).then(() => self.shown++);
}"""
TAP = """async tag => {
    const [notification] = await registration.getNotifications({tag});
    const tap = new NotificationEvent("notificationclick", {notification});
    tap.waitUntil = work => work.catch(() => {});  // A made-up event may not focus a window.
    dispatchEvent(tap);
}"""
# A real subscription would need the browser maker's service.
FAKE_SUBSCRIBING = """given => {
    let current = null;
    PushManager.prototype.getSubscription = async () => current;
    PushManager.prototype.subscribe = async options => {
        window.boundTo = options.applicationServerKey;
        return current = {toJSON: () => given, unsubscribe: async () => { current = null; }};
    };
}"""
KEPT = """async () => {
    const names = await caches.keys();
    return [names, (await (await caches.open(names[0])).keys()).map(it => it.url)];
}"""


@pytest.fixture
def package(tmp_path):
    """A copy that a test can upgrade."""
    return copy_package(tmp_path / "site")


@pytest.fixture
def service(daemon):
    return PushService(daemon)


@pytest.fixture
def web(daemon, package, service):
    return Web(daemon, own_port(daemon), PYTHONPATH=str(package.parent))


@pytest.fixture
def app(web, tmp_path):
    # With a profile, since nothing can be installed from a private window.
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            tmp_path / "profile",
            executable_path=program("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            permissions=["notifications"],
        )
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        name, _, value = web.pair().cookie.partition("=")
        context.add_cookies([{"name": name, "value": value, "url": f"{web.url}/api/"}])
        page = context.pages[0]
        page.goto(web.url)
        wait_for(lambda: page.evaluate("Boolean(navigator.serviceWorker.controller)"))
        yield page
        context.close()


def test_it_can_be_installed_and_every_push_shows_and_opens_its_item(web, app):
    devtools, registrations = app.context.new_cdp_session(app), []
    assert devtools.send("Page.getInstallabilityErrors")["installabilityErrors"] == []
    assert devtools.send("Page.getAppManifest")["errors"] == []
    assert app.evaluate("import('/static/js/push.js').then(it => it.pushState())") == "off"
    devtools.on(
        "ServiceWorker.workerRegistrationUpdated",
        lambda it: registrations.extend(it["registrations"]),
    )
    devtools.send("ServiceWorker.enable")
    wait_for(lambda: app.title() and registrations)
    target = {"origin": web.url, "registrationId": registrations[0]["registrationId"]}
    push = {"title": "Frob <b>failed</b>", "body": "shop", "item_id": "box:a/1", "tag": "t"}
    (worker,) = wait_for(lambda: app.title() and app.context.service_workers)
    worker.evaluate(COUNT_SHOWN)
    for data in (json.dumps(push), "not JSON"):
        devtools.send("ServiceWorker.deliverPushMessage", target | {"data": data})
    wait_for(lambda: worker.evaluate("shown") == 2)
    route = f"#/item/{quote(push['item_id'], safe='')}"
    assert sorted(app.evaluate(SHOWN), key=lambda it: it["title"]) == [
        {"title": "An agent needs you", "body": "", "hash": "#/"},
        {"title": push["title"], "body": "shop", "hash": route},
    ]
    worker.evaluate(TAP, "t")
    app.wait_for_url(f"{web.url}/{route}")


def test_it_opens_with_no_server_and_follows_an_upgrade(daemon, package, web, app):
    before, urls = app.evaluate(KEPT)
    assert urls and not [url for url in urls if "/api/" in url]
    web.stop()
    failed = []
    app.on("requestfailed", lambda request: failed.append(request.url))
    assert app.reload().from_service_worker
    assert app.evaluate("fetch('/api/session').then(() => 'kept', () => 'down')") == "down"
    assert all(url.startswith(f"{web.url}/api/") for url in failed), failed

    with (package / "web/static/js/push.js").open("a") as module:
        module.write("document.documentElement.dataset.upgraded = '';\n")
    Web(daemon, web.port, PYTHONPATH=str(package.parent))
    app.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    app.wait_for_selector("html[data-upgraded]", state="attached")
    after, _ = app.evaluate(KEPT)
    assert len(after) == 1 and after != before


def test_the_switch_turns_pushes_on_and_off(service, app):
    mailbox, switch = service.mailbox(None), app.get_by_role("switch")
    app.evaluate(FAKE_SUBSCRIBING, mailbox.subscription)
    app.evaluate("location.hash = '#/device'")
    switch.click()
    app.get_by_role("button", name="Send a test").click()
    mailbox.server_key = app.evaluate("boundTo")
    assert mailbox.wait(1)[0]["title"] == "roost test"
    switch.click()
    app.get_by_role("switch", checked=False).wait_for()
    assert not app.evaluate("fetch('/api/push').then(it => it.json())")["subscribed"]
