from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    model = {"provider": "custom", "base_url": f"{url}/v1", "api_key": KEY, "default": "mock-model"}
    config = {
        "model": model | {"context_length": 128_000},
        "approvals": {"mode": "manual"},
        "security": {"tirith_enabled": False},
        "plugins": {"enabled": ["roostd"]},
    }
    machine.write(".hermes/config.yaml", config)
    return {}


# While it prints a line, its terminal is in cooked mode, which turns Enter into a line feed and
# Ctrl-C into a signal that it ignores. A digit and Ctrl-Q come through.
DRIVER = Driver(
    set_up,
    ready="❯",
    dialog="Dangerous Command",
    approve="1",
    refuse="4",
    interrupt="\x11",
    has_hooks=True,
    tool_prompt="MOCK_RISKY",
)
