"""Real agents against the mock model, in a network namespace that has only loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.harness.brands import KEY, drivers
from tests.harness.machine import TOOLS, Repeat, program, wait_for
from tests.harness.steady import with_patient_hooks

DRIVERS = drivers()
# How long an Enter has to take effect, before it is doubted.
ENTER_SECONDS = 1.5
# Gemini takes an Enter that closely follows a paste for a line break.
PASTE_SECONDS = 0.5
BLANKS = " \xa0│┃"


class Network:
    """A namespace with the mock model in it. Machines that join it run their commands there."""

    allowed = True

    def __init__(self, machine, command="touch mock-ran.txt"):
        assert self.allowed, "mark this test `agents`, to keep it out of `make test`"
        as_user = [] if os.getuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
        unshare = [program("unshare"), *as_user, "--net"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            pytest.skip("cannot make a network namespace")
        self.log = machine.write("model.log", "")
        mock = machine.popen(
            *(*unshare, "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"),
            *(sys.executable, Path(__file__).with_name("mock_model.py")),
            *("--log", self.log, "--command", command, "--slow-seconds", 120),
            stderr=subprocess.DEVNULL,
        )
        self.url = mock.stdout.readline().strip()
        enter_user = ["--user", "--preserve-credentials"] if as_user else []
        self.prefix = [program("nsenter"), "--target", str(mock.pid), *enter_user, "--net"]

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def join(self, machine, *agents):
        """Install and configure these agents for a machine whose daemon has not started."""
        machine.prefix = self.prefix
        project = machine.home / "project"
        machine.run(program("git"), "init", "--quiet", project)
        for name in ("node", *agents):
            if not (TOOLS / "bin" / name).exists():
                pytest.skip(f"no {name}: run `make agents`")
            (machine.bin / name).symlink_to(TOOLS / "bin" / name)
        for name in agents:
            machine.env |= SET_UP[name](machine, self.url, str(project))
        return machine


def set_up_claude(machine, url, project):
    machine.write(".claude/settings.json", {"permissions": {"defaultMode": "default"}})
    machine.write(
        ".claude.json",
        {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "hasResetAutoModeOptInForDefaultOffer": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {project: {"hasTrustDialogAccepted": True}},
        },
    )
    switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_MAX_RETRIES")
    switches += ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY} | dict.fromkeys(switches, "1")


def set_up_codex(machine, url, project):
    machine.write(
        ".codex/config.toml",
        f"""model = "mock-model"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
features = {{daemon_updates=false, plugins=false, apps=false}}
projects."{project}".trust_level = "trusted"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0
""",
    )
    return {"MOCK_API_KEY": KEY}


def set_up_opencode(machine, url, project):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"mock-model": {}},
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
    }
    machine.write(
        ".config/opencode/opencode.json",
        {"model": "mock/mock-model", "permission": {"bash": "ask"}, "provider": {"mock": provider}},
    )
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    return {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{name}": "1" for name in switches}


def set_up_opencode2(machine, url, project):
    (machine.bin / "opencode2").rename(machine.bin / "opencode")
    return set_up_opencode(machine, url, project)


def set_up_pi(machine, url, project):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY}
    machine.write(
        ".pi/agent/settings.json", {"defaultProvider": "mock", "defaultModel": "mock-model"}
    )
    models = {"providers": {"mock": provider | {"models": [{"id": "mock-model"}]}}}
    machine.write(".pi/agent/models.json", models)
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


def set_up_copilot(machine, url, project):
    machine.write(".copilot/config.json", {"trustedFolders": [project]})
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "mock-model",
    }


def set_up_gemini(machine, url, project):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": "gemini-2.5-flash"},
    }
    machine.write(".gemini/settings.json", settings)
    machine.write(".gemini/trustedFolders.json", {project: "TRUST_FOLDER"})
    return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}


SET_UP = {
    "claude": set_up_claude,
    "codex": set_up_codex,
    "opencode": set_up_opencode,
    "opencode2": set_up_opencode2,
    "copilot": set_up_copilot,
    "pi": set_up_pi,
    "gemini": set_up_gemini,
} | {name: driver.set_up for name, driver in DRIVERS.items()}
# What each shows once it takes a prompt, and while it asks to run a command.
READY = {
    "claude": "? for shortcuts",
    "codex": "mock-model",
    "opencode": "Ask anything",
    "copilot": "mock-model",
    "pi": "mock-model",
    "gemini": "Type your message",
}
DIALOG = {
    "claude": "Do you want to proceed?",
    "codex": "Would you like to run",
    "opencode": "Permission required",
    "copilot": "Do you want to run",
    "gemini": "Allow execution",
}


def wired(machine, *agents, **network_options):
    """Start a daemon whose user has these agents installed and wired."""
    Network(machine, **network_options).join(machine, *agents)
    machine.run("roostctl", "agent", "set", ",".join(agents).replace("2", ""), "--local")
    return machine.start()


def start_agent(machine, name, arguments="", shell=()):
    """Type the agent's name at a shell in a new tab."""
    tab = machine.open(*shell, cwd=str(machine.home / "project"))
    driver = DRIVERS.get(name)
    machine.type(tab, f"{name} {arguments or (driver.arguments if driver else '')}\r")
    machine.wait_text(tab, driver.ready if driver else READY[name])
    if name == "pi":  # It draws its prompt before it can take one.
        machine.wait_tab(tab, hook_active=True)
    return tab


def start_advised_agent(machine, name, arguments=""):
    """One whose hooks get their answers, however busy the machine is."""
    hook = with_patient_hooks(machine).tab_env("")["ROOST_AGENT_HOOK"]
    shell = ("env", f"ROOST_AGENT_HOOK={hook}", program("bash"))
    return start_agent(machine, name, arguments, shell)


def paste(machine, tab, text):
    machine.type(tab, f"\x1b[200~{text}\x1b[201~")


def turn_count(machine, tab):
    return len(machine.call("tab.turns", tab_id=tab)["turns"])


def cursor_after(machine, tab, text):
    """Where the cursor is, if only blanks lie between the text and it, as in an input box.

    The text must end on the cursor's row or the one before, or it may be in the transcript.
    """
    dump = machine.call("tab.dump", tab_id=tab)
    if cursor := dump.get("cursor"):
        row, col = cursor["row"], cursor["col"]
        lines = [*dump["rows_text"][:row], dump["rows_text"][row][:col]]
        if "".join(lines).rstrip(BLANKS).endswith(text) and "".join(lines[-2:]).strip(BLANKS):
            return row, col
    return None


def submit(machine, tab, text, taken):
    """Paste text and press Enter, then wait until `taken()`.

    Some agents drop an Enter that comes early. But the text also stays on screen while the agent or
    its link is slow, and another Enter would then reach whatever the first one opened. So a space
    is pasted, which no dialog takes. Once that shows behind the text, the agent has read the Enter
    and kept the text. If it had taken the text, the space is erased: as a draft, it would use up
    the next Esc.
    """

    def wait(condition):
        return wait_for(condition, lambda: machine.screen(tab))

    def where():
        return cursor_after(machine, tab, text)

    def was_dropped():
        due = time.monotonic() + ENTER_SECONDS
        stuck = wait(lambda: bool(taken()) or (time.monotonic() > due and where()))
        if stuck is True:
            return False
        paste(machine, tab, " ")
        due = time.monotonic() + PASTE_SECONDS
        wait(lambda: taken() or (time.monotonic() > due and where() not in (None, stuck)))
        if is_taken := taken():
            machine.type(tab, "\x7f")
        return not is_taken

    shown = machine.screen(tab).count(text)
    paste(machine, tab, text)
    wait(lambda: machine.screen(tab).count(text) > shown)
    machine.type(tab, "\r")
    while was_dropped():
        machine.type(tab, "\r")


def prompt(machine, tab, text):
    """Submit a prompt, and wait until its turn has begun."""
    before = turn_count(machine, tab)
    submit(machine, tab, text, lambda: turn_count(machine, tab) > before)


def answer(machine, tab, dialog, key="\r"):
    """Press a key until the dialog has gone: agents ignore one that comes as it opens."""

    def is_open():
        # A newline ends the `dialog` of an agent that leaves its answered questions on screen.
        return dialog in machine.screen(tab) + "\n"

    wait_for(is_open, lambda: machine.screen(tab))
    press = Repeat(lambda: machine.type(tab, key))
    press()  # Before the next look, which may fall in the middle of a redraw.
    wait_for(lambda: not is_open() or press(), lambda: machine.screen(tab))
