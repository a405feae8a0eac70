from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    model = ("--modelid", "mock-model", "--baseurl", f"{url}/v1")
    machine.run("cline", "auth", "--provider", "openai-compatible", "--apikey", KEY, *model)
    return {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_DISABLE_CLINE_PASS_NOTICE": "1"}


DRIVER = Driver(
    set_up,
    ready="mock-model",
    dialog="Approve tool call?",
    approve="y",
    refuse="n",
    arguments="--auto-approve false",
    shows_interrupt=False,
)
