import os

import pytest

from tests.harness.machine import Machine
from tests.harness.release import NOT_IN_HISTORY, Release

# What no set-up can supply, so that even CI may skip for want of it.
MAY_BE_MISSING = ("upstream", NOT_IN_HISTORY)


@pytest.fixture
def new_machine():
    """Makes throwaway users, each with a HOME and a daemon of its own."""
    made = []

    def make(**options):
        made.append(Machine(**options))
        return made[-1]

    yield make
    logs = [machine.log() for machine in made]
    for machine in made:
        machine.destroy()
    for log in logs:
        assert "Traceback" not in log, log


@pytest.fixture
def machine(new_machine):
    """A user whose daemon is not running."""
    return new_machine()


@pytest.fixture
def daemon(new_machine):
    """A user whose daemon runs, in test mode."""
    return new_machine(ROOST_TEST_MODE="1").start()


@pytest.fixture(scope="session")
def release():
    """Release 0.1.0, installed."""
    return Release("0.1.0", "85733695ad9a40fabf5100d284c9b145c27451cb")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    forbidden = os.environ.get("ROOST_TEST_NO_SKIPS") and not hasattr(report, "wasxfail")
    if (
        report.skipped
        and forbidden
        and not any(why in str(report.longrepr) for why in MAY_BE_MISSING)
    ):
        report.outcome, report.longrepr = "failed", f"may not skip here: {report.longrepr}"
    return report


def pytest_collection_modifyitems(items):
    items[:] = filter(is_a_case, items)


def is_a_case(item):
    """This test takes every entry of tests/released for a release's files, even the modules."""
    if item.originalname != "test_what_a_release_stored_still_opens":
        return True
    return item.callspec.id[0].isdigit()
