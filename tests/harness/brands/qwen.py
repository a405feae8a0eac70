from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"approvalMode": "default", "useRipgrep": False},
    }
    machine.write(".qwen/settings.json", settings)
    return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock-model"}


DRIVER = Driver(set_up, ready="Type your message", dialog="Yes, allow once", has_hooks=True)
