from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"mock-model": {}},
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
    }
    machine.write(
        ".config/kilo/kilo.json",
        {"model": "mock/mock-model", "permission": {"bash": "ask"}, "provider": {"mock": provider}},
    )
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    quiet = {"npm_config_offline": "true", "KILO_TELEMETRY_LEVEL": "off"}
    return quiet | {f"KILO_DISABLE_{name}": "1" for name in switches}


DRIVER = Driver(
    set_up,
    ready="Ask anything",
    dialog="Permission required",
    asks_why="Reject permission",
    interrupt="\x1b[27u" * 2,
    has_hooks=True,
)
