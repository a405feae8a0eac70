import pytest

from tests.ui.conftest import Ui


@pytest.mark.slow
def test_the_ui_names_a_line_with_no_effect(machine):
    machine.configure("agent-hooks = off\ndesktop-alert = off\n")
    Ui(machine).wait_text("line 2: `desktop-alert = off` is ignored")
