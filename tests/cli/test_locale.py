import pytest


@pytest.mark.slow
def test_output_survives_an_ascii_locale(daemon):
    daemon.open("sleep", "1000", title="Zoë")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Zo?" in daemon.run("roostctl", "tab", "list", **ascii_only).stdout
    assert "Zoë" in daemon.run("roost", "ls", "--json", **ascii_only).stdout
