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
