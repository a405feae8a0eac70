import socket

import pytest

from roost_protocol import RoostError
from roostd.features.ports import loopback as forwards
from roostd.system import loopback
from roostd.web import connections
from tests.harness.ports import own_port


@pytest.mark.parametrize("listen", [forwards.listen, connections.listen], ids=["forward", "web"])
def test_any_free_port_is_free_on_both_addresses(machine, monkeypatch, listen):
    taken, bind = own_port(machine), loopback._bound
    picks = iter([taken])  # The kernel's first pick for 127.0.0.1.

    def bind_unluckily(family, host, port):
        return bind(family, host, port or (next(picks, 0) if host else 0))

    monkeypatch.setattr(loopback, "_bound", bind_unluckily)
    with socket.create_server(("::1", taken), family=socket.AF_INET6):
        listeners = listen(0)
        machine.cleanups += [listener.close for listener in listeners]
        (port,) = {listener.getsockname()[1] for listener in listeners}
        assert len(listeners) == 2 and port != taken and not list(picks)
        with pytest.raises(RoostError, match=f"port {taken} is (in use|taken)"):
            listen(taken)
