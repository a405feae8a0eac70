"""`roost skill`: teach an agent the driving verbs."""

from pathlib import Path

from roostd.brands import BRANDS
from roostd.cli.verbs import Invocation, option, switch, usage_error, verb
from roostd.wiring import edits, engine

SKILL = Path(__file__).with_name("skill.md")


@verb(
    "skill",
    switch("--install", help="write it into each installed agent's skills folder"),
    option("--only", choices=BRANDS, metavar="NAME", help="for this agent alone"),
    switch("--force", help="replace a different file of that name"),
)
def skill(run: Invocation) -> int:
    """Print a short skill that teaches an agent to drive others."""
    text, home = SKILL.read_text().format(brand=BRANDS.default), engine.user_home()
    if not run.args.install:
        run.show({"skill": text}, text.rstrip())
        return 0
    asked = [BRANDS[run.args.only]] if run.args.only else BRANDS.values()
    if run.args.only and not BRANDS[run.args.only].skills_dir:
        raise usage_error(f"no skills folder is known for {run.args.only}; `roost skill` prints it")
    agents = [agent for agent in asked if agent.skills_dir and edits.is_installed(agent, home)]
    if not agents:
        raise usage_error("no such agent is installed here")
    written, kept = [], []
    for path in (edits.config_dir(it, home) / it.skills_dir / "roost/SKILL.md" for it in agents):
        if path.exists() and path.read_bytes() != text.encode() and not run.args.force:
            kept.append(str(path))
            run.warn(f"{path} is different, and was left as it is; --force replaces it")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            written.append(str(path))
    run.show(
        {"installed": written, "kept": kept}, "\n".join(f"installed {path}" for path in written)
    )
    return int(bool(kept))
