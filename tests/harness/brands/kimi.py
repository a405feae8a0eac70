from hashlib import sha256

from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    machine.write(".kimi-code/config.toml", "telemetry = false\n")
    key = f"wd_project_{sha256(project.encode()).hexdigest()[:12]}"
    machine.write(f".kimi-code/workspace-trust/{key}", {"root": project, "trustedAt": 1})
    return {
        "KIMI_MODEL_NAME": "mock-model",
        "KIMI_MODEL_API_KEY": KEY,
        "KIMI_MODEL_BASE_URL": f"{url}/v1",
        "KIMI_MODEL_PROVIDER_TYPE": "openai",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
    }


DRIVER = Driver(set_up, ready="context:", dialog="Run this command?", has_hooks=True)
