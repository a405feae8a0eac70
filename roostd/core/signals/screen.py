"""What a brand's rules find on the screen: the weakest signal, which fills what others leave."""

from msgspec import structs

from roostd.core import reconcile
from roostd.core.agent import Agent, ScreenWord, Sighting, State
from roostd.core.changes import WatchProcess
from roostd.core.hook import Moment
from roostd.core.model import Process
from roostd.core.status import Status

ENDINGS = ("failed", "limited", "interrupted")


def take_screen(
    status: Status, source: str, seen: Sighting | None, job: Process | None, told: set[Moment]
) -> float | None:
    """Return the seconds after which to look again, if what is seen has to last to be believed.

    `job` leads the terminal's foreground job, and `told` is what the brand's hooks can tell.
    """
    status.signal = "screen"
    if (agent := _agent_of(status, source, seen, job)) is None:
        return None
    if seen is None and agent.screen is None:
        return None
    word = agent.screen = agent.screen or ScreenWord()
    before = structs.replace(word)
    if seen and seen.state in ENDINGS and _is_spent(agent, word, seen):
        seen = Sighting("ready", seen.ready) if seen.ready else None
    said = (seen.state, seen.rule) if seen else ("", "")
    context = (agent.state, agent.open_turn, agent.dialog_count, agent.session.heard_at)
    if (said, context) != (word.said, word.context):
        word.said, word.context, word.since = said, context, status.now
    was = agent.state
    wait = reconcile.screen_showed(status, agent, word, seen, told)
    if said != before.said or agent.state is not was:
        rule = f"{seen.state} (rule {seen.rule})" if seen else "matches no rule"
        status.note(f"{source} {rule}", "it must last a moment" if wait else "")
    if word != before:
        status.workspace.agents.save(agent)
    return wait


def take_unseen_turn(status: Status, agent: Agent) -> None:
    """It took a prompt of ours, and was ready again before any look found it working."""
    status.signal = "screen"
    status.begin_turn(agent)
    status.move(agent, State.WORKING, seen=True)
    status.note(f"{agent.source} took a prompt")


def _is_spent(agent: Agent, word: ScreenWord, seen: Sighting) -> bool:
    """Whether an ending is an earlier turn's. The same words in the same place are a new one."""
    if word.ending is None or (word.ending.rule, word.ending.text) != (seen.rule, seen.text):
        return False
    return not agent.open_turn or seen.depth > word.ending.depth


def _agent_of(
    status: Status, source: str, seen: Sighting | None, job: Process | None
) -> Agent | None:
    owner = status.agent
    if owner and owner.present:
        return owner if owner.source == source else None
    if seen is None or job is None:
        return None
    last = status.workspace.agents.newest_in(status.wire.id)
    if last and last.state is not State.STARTING and last.source == source and last.job == job:
        if last is owner and last.state is State.SUSPENDED:
            reconcile.bring_back(status, last)
            return last
        return None  # It is leaving, and its screen has yet to go.
    if owner and owner.is_in(source, ""):
        status.end(owner, "left")
    agent = status.claim(source, "", None, job)
    agent.job = job
    status.workspace.changes.effects.append(WatchProcess(job))
    reconcile.claimed(status, agent)
    return agent
