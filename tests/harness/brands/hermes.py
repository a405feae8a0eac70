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


DRIVER = Driver(
    set_up,
    ready="❯",
    dialog="Dangerous Command",
    refuse="4",
    interrupt="\x03",
    has_hooks=True,
    tool_prompt="MOCK_RISKY",
)
