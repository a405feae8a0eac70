import pytest

from tests.harness.web import Web


@pytest.fixture
def web(daemon):
    """`roost web` on a free port, beside a running daemon (`web.machine`)."""
    return Web(daemon)


@pytest.fixture
def phone(web):
    """A paired device."""
    return web.pair()
