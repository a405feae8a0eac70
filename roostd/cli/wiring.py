"""`roost wiring`: whether new tabs wire agents through their environment."""

from pathlib import Path

from roost_protocol.paths import state_dir
from roostd import settings
from roostd.brands import BRANDS
from roostd.cli.verbs import Invocation, option, verb
from roostd.system.config import config_path
from roostd.wiring import engine, key, tab_wiring


@verb("wiring", option("choice", nargs="?", choices=("on", "off"), help="omit it to see which"))
def wiring(run: Invocation) -> int:
    """Turn on or off the hooks that reach agents through a new tab's environment."""
    choice = run.args.choice
    if choice:
        engine.set_switch(tab_wiring.SETTING, choice)
    # With no folder no daemon has run yet, and the first one writes it.
    if choice == "on" and (folder := Path(state_dir(), tab_wiring.FOLDER)).parent.is_dir():
        tab_wiring.TabWiring(folder).match_versions()
    chosen = settings.load()
    wanted, active = chosen.flag(tab_wiring.SETTING), tab_wiring.is_on(chosen)
    agents = [name for name, brand in BRANDS.items() if brand.tab_variables]
    names = " and ".join(agents)
    if active:
        effect = f"New tabs wire {names}, with no edit to their files."
    elif wanted:
        effect = f"It has no effect while `{key.NAME} = off`; `roost install` changes that."
    else:
        effect = f"In new tabs, {names} have only the hooks that `roost install` gives them."
    value = "on" if wanted else "off"
    run.show(
        {"wiring": value, "active": active, "agents": agents, "config_path": str(config_path())},
        f"{tab_wiring.SETTING} = {value}  ({config_path()})\n{effect}"
        + " Open tabs stay as they are." * bool(choice),
    )
    return int(choice == "on" and not active)
