from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    settings = {
        "model": "openai/mock-toolless",
        "weak-model": "openai/mock-model",
        "edit-format": "diff",
        "openai-api-base": f"{url}/v1",
    }
    switches = ("analytics", "check-update", "gitignore", "show-model-warnings")
    machine.write(".aider.conf.yml", settings | dict.fromkeys(switches, False))
    return {
        "OPENAI_API_KEY": KEY,
        "AIDER_SHOW_RELEASE_NOTES": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


DRIVER = Driver(
    set_up, ready="diff>", dialog="[Yes]:\n", approve="y\r", refuse="n\r", interrupt="\x03"
)
