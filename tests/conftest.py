import os

import pytest

from tests.harness.machine import Machine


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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    forbidden = os.environ.get("ROOST_TEST_NO_SKIPS") and not hasattr(report, "wasxfail")
    if report.skipped and forbidden and "upstream" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"may not skip here: {report.longrepr}"
    return report
