"""`roost push`."""

from roostd.cli.verbs import Invocation, verb


@verb("push test")
def test(run: Invocation) -> None:
    """Send a test push to `push-url` now, or say why it cannot go."""
    sent = run.call("push.test")
    run.show(sent, f"{sent['server']} took the test push")
