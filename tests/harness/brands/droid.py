from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    model = {
        "model": "mock-model",
        "id": "custom:mock-model-0",
        "baseUrl": f"{url}/v1",
        "apiKey": KEY,
        "provider": "generic-chat-completion-api",
    }
    defaults = {"model": model["id"]}
    settings = {
        "customModels": [model],
        "sessionDefaultSettings": defaults,
        "trustedFolders": {project: {"trustedAt": "2026-01-01T00:00:00.000Z"}},
        "streamAssistantResponses": True,
        "logoAnimation": "off",
    }
    machine.write(".factory/settings.json", settings)
    # Its own mode for a closed network, in which it needs no account.
    return {"FACTORY_AIRGAP_ENABLED": "1", "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}


DRIVER = Driver(
    set_up,
    ready="? for help",
    dialog="Yes, allow",
    after_interrupt="Request cancelled by user",
    has_hooks=True,
)
