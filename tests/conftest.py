import inspect
import os
import signal
from functools import cache

import pytest

from roostd.brands import BRANDS
from roostd.brands.registry import Catalog
from tests.harness import live
from tests.harness.machine import Machine
from tests.harness.release import NOT_IN_HISTORY, Release
from tests.harness.sshd import PasswordServer, Sshd

# What no set-up can supply, so that even CI may skip for want of it.
MAY_BE_MISSING = ("upstream", NOT_IN_HISTORY)
SLOW_MODULES = {"test_abuse", "test_resume", "test_survival", "test_typing"}
SLOW = {
    "test_an_installed_copy_runs",
    "test_200_turns_from_four_senders_to_five_agents",
    "test_the_spool_is_bounded_and_the_next_daemon_reports_the_loss",
    "test_uninstall_gives_back_the_bytes",
    "test_the_sdk_client_uses_all_six_tools_outside_any_tab",
    "test_tool_hooks_in_a_row_leave_room_for_the_end_of_the_turn",
    "test_a_restart_gives_up_a_paste_that_hangs",
    "test_twenty_runs_at_once_leave_one_entry_an_event",
}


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
        assert "Traceback" not in log and "outside of apply" not in log, log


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


def pytest_configure():
    BRANDS.adopt(Catalog({}))  # Not the brands of whoever runs the tests.
    # Under nohup, or in the background, these are ignored, and every child would inherit that.
    # A handler is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        used = set().union(*map(classes_used, [item.function, *(f[-1].func for f in fixtures)]))
        if live.Network in used:
            item.add_marker("agents")
        is_listed = item.originalname in SLOW or item.path.stem in SLOW_MODULES
        if is_listed or used & {Release, Sshd, PasswordServer}:
            item.add_marker("slow")


@cache
def classes_used(function):
    """The classes that it names, itself or through the tests' helpers."""
    classes, seen, pending = set(), set(), [function]
    while pending:
        if inspect.isclass(found := pending.pop()):
            classes.add(found)
        elif inspect.isfunction(found) and found.__module__.startswith("tests."):
            if found not in seen:
                seen.add(found)
                names = found.__code__.co_names
                pending += map(found.__globals__.get, names)
                if "live" in names:
                    pending += map(vars(live).get, names)
    return classes


def pytest_runtest_setup(item):
    live.Network.allowed = item.get_closest_marker("agents") is not None
