from unittest.mock import Mock

from roostd.ui import daemon_link


def test_a_refused_listing_does_not_stop_the_next(monkeypatch):
    stream, reactor, listener = Mock(), Mock(), Mock()
    monkeypatch.setattr(daemon_link, "Stream", stream)
    link = daemon_link.DaemonLink(reactor, "unused", listener)
    link._on_line({"ok": True})
    request = stream.return_value.request
    refusal = {"ok": False, "error": {"code": "internal", "message": "no listing"}}
    link._on_reply(refusal | {"id": "1"})
    listener.on_connected.assert_not_called()

    link._on_reply(refusal | {"id": request.call_args.args[1]})
    listener.say.assert_called_once_with("no listing", "failed")
    request.reset_mock()
    link._on_line({"events": []})
    seconds, refresh = reactor.call_later.call_args.args
    assert seconds <= daemon_link.REFRESH_SECONDS
    refresh()
    assert request.call_args.args[0] == "fleet.list"


def connected_link(monkeypatch):
    """Returns it, its requests, and a function that runs the timers that have been set."""
    stream, reactor, timers = Mock(), Mock(), []

    def call_later(seconds, callback):
        timers.append(timer := Mock(callback=callback))
        return timer

    reactor.call_later = call_later
    monkeypatch.setattr(daemon_link, "Stream", stream)
    link = daemon_link.DaemonLink(reactor, "unused", Mock())
    link._on_line({"ok": True})
    stream.return_value.request.reset_mock()

    def run_timers():
        due, timers[:] = timers[:], []
        for timer in due:
            if not timer.cancel.called:
                timer.callback()

    return link, stream.return_value.request, run_timers


def list_one_tab(link):
    projects = [{"id": "1", "name": "p", "tabs": [{"id": "1", "title": "old"}]}]
    listing = {"projects": projects, "hosts": []}
    link._on_reply({"id": daemon_link.LISTING_ID, "ok": True, "result": listing})


def hear(link, name, **data):
    link._on_line({"events": [{"event": name, "data": data}]})


def test_an_event_that_overtakes_the_snapshot_is_not_lost(monkeypatch):
    link, request, run_timers = connected_link(monkeypatch)
    hear(link, "tab.title_changed", tab_id="1", title="new")
    list_one_tab(link)
    run_timers()
    assert link.fleet.tabs["1"]["title"] == "new"
    request.assert_not_called()


def test_only_a_host_that_connects_costs_a_snapshot(monkeypatch):
    link, request, run_timers = connected_link(monkeypatch)
    list_one_tab(link)
    hear(link, "tab.closed", tab_id="1")
    hear(link, "host.changed", host={"id": "h", "label": "box", "state": "connecting"})
    run_timers()
    assert not link.fleet.tabs and link.fleet.trouble_of("box:1") == "connecting"
    request.assert_not_called()

    hear(link, "host.changed", host={"id": "h", "label": "box", "state": "connected"})
    run_timers()
    request.assert_called_once_with("fleet.list", daemon_link.LISTING_ID)


def test_a_window_that_is_left_alone_stops_seeing_its_tabs(monkeypatch):
    link, request, run_timers = connected_link(monkeypatch)
    link.view(["1"])
    later = daemon_link.monotonic() + daemon_link.AWAY_SECONDS
    monkeypatch.setattr(daemon_link, "monotonic", lambda: later)
    run_timers()
    link.view(["1"])
    link.note_input()
    link.view(["1"])
    assert [call.kwargs["tab_ids"] for call in request.call_args_list] == [["1"], [], ["1"]]
