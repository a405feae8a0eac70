from tests.harness.brands import KEY, Driver
from tests.harness.machine import TOOLS


def set_up(machine, url, project):
    (machine.bin / "bun").symlink_to(TOOLS / "bin/bun")
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY}
    models = {"providers": {"mock": provider | {"models": [{"id": "mock-model"}]}}}
    machine.write(".omp/agent/models.yml", models)
    settings = {
        "modelRoles": {"default": "mock/mock-model"},
        "startup": {"setupWizard": False, "checkUpdate": False},
        "tools": {"approvalMode": "always-ask"},
    }
    machine.write(".omp/agent/config.yml", settings)
    return {}


DRIVER = Driver(set_up, ready="π > ", dialog="Allow tool", has_hooks=True, shows_interrupt=False)
