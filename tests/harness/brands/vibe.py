from tests.harness.brands import KEY, Driver


def set_up(machine, url, project):
    machine.write(
        ".vibe/config.toml",
        f"""active_model = "mock"
enable_telemetry = false
enable_update_checks = false
providers = [{{ name = "mock", api_base = "{url}/v1", api_key_env_var = "MOCK_API_KEY" }}]
models = [{{ name = "mock-model", provider = "mock", alias = "mock" }}]
""",
    )
    return {"MOCK_API_KEY": KEY}


DRIVER = Driver(set_up, ready="tokens (0%)", dialog="Permission for the", has_hooks=True)
