"""Wait for a dialog whose options have been read."""

from tests.harness.machine import wait_for


def dialog_in(machine, tab, **expected):
    def agent():
        return machine.call("agent.get", tab_id=tab).get("agent", {})

    def readable():
        shown = agent().get("dialogs", [])[:1]
        return next((it for it in shown if it["options"] and expected.items() <= it.items()), None)

    return wait_for(readable, lambda: f"{agent()}\n{machine.screen(tab)}")
