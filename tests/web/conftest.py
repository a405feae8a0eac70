import pytest

from tests.harness.ports import own_port
from tests.harness.web import Web


@pytest.fixture
def web(daemon):
    """`roost web` beside a running daemon (`web.machine`). A next one can have its port."""
    return Web(daemon, own_port(daemon))


@pytest.fixture
def phone(web):
    """A paired device."""
    return web.pair()
