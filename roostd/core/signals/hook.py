"""A hook.

First it is matched to an agent: a start or a prompt may claim the tab, as may the Stop of a brand
that has neither, and anything else must come from the owner. Then it is matched to a turn, by the
agent's own key where there is one, so that a late event cannot touch a newer turn. Only then does
its moment apply.
"""

from roostd.core import reconcile
from roostd.core.agent import BUSY, BY_HAND, Agent, HookWord, State
from roostd.core.changes import WatchProcess
from roostd.core.hook import STARTS, Hook, Moment, Origin
from roostd.core.signals import report
from roostd.core.status import Status

A_CHILDS_TURN = -1
ENDINGS = (Moment.STOP, Moment.PAUSE, Moment.FAILURE, Moment.INTERRUPT)
OUTSIDE_TURNS = (*STARTS, Moment.END, Moment.NOTICE, Moment.REMARK, Moment.IDLE_REMINDER)


def take_hook(status: Status, hook: Hook, origin: Origin) -> Agent | None:
    """Apply a hook, and return its agent unless it was dropped."""
    status.signal = "hook"
    said = f"{hook.source} {hook.moment.name.lower()}" + f" ({hook.detail})" * bool(hook.detail)
    agent = _agent_of(status, hook, origin, said)
    if agent is None:
        return None
    word = _learn(status, agent, hook, origin)
    reconcile.settle_failure(status, agent)
    in_turn = hook.moment not in OUTSIDE_TURNS
    ended = _ended_turn(agent, word, hook) if in_turn and hook.subagent is None else None
    if hook.is_lone_stop and not hook.turn_key:
        ended = _turn_awaiting_stop(status, agent, word)
    verdict = reconcile.hooked(status, agent, word, hook, ended)
    if in_turn and agent.open_turn:
        word.name_turn(hook.turn_key, agent.open_turn)
    status.workspace.agents.save(agent)
    status.note(said, verdict or "")
    return agent


def footing(status: Status) -> object:
    """What a tool's hook may change that has to outlast a crash. Its details need not."""
    if not ((agent := status.agent) and (word := agent.hooks)):
        return None
    turn = (agent.open_turn, word.turn, len(word.turn_keys), status.wire.has_notification)
    dialogs = [(it.id, len(it.calls)) for it in agent.dialogs]  # They change in place.
    return agent.id, agent.state, agent.process, agent.limit, dialogs, turn


def is_current(owner: Agent, hook: Hook, origin: Origin) -> bool:
    """Whether the hook is the owner's own, and not of an earlier turn."""
    turn = owner.hooks and owner.hooks.turn_keys.get(hook.turn_key)
    mine = owner.is_in(hook.source, hook.session_id) and hook.subagent is None
    return mine and not _is_childs(owner, hook, origin) and turn in (None, owner.open_turn)


def _agent_of(status: Status, hook: Hook, origin: Origin, said: str) -> Agent | None:
    owner, identity = status.agent, (hook.source, hook.session_id)
    claims = hook.moment in STARTS or (hook.may_claim and hook.subagent is None)
    if owner and owner.is_in(*identity) and _is_childs(owner, hook, origin):
        if owner.hooks:  # Its tools' hooks say nothing of their process.
            owner.hooks.name_turn(hook.turn_key, A_CHILDS_TURN)
        status.drop(*identity, "claim" if claims else "preserve", "nested_claim")
        return None
    if owner and owner.is_in(*identity) and not (claims and _is_other(owner, origin)):
        return owner
    known = status.workspace.agents.that_had(*identity)
    revived = claims and not origin.gone and (hook.moment in STARTS or origin.agent is not None)
    if known and not known.is_in(*identity) and not revived:
        status.note(said, "ignored: that session is over")
    elif not claims:
        status.drop(*identity, "release" if hook.moment is Moment.END else "preserve", "not_owner")
    elif (owner and _is_nested(owner, origin)) or report.is_nested(status.wire, hook.source):
        status.drop(*identity, "claim", "nested_claim")
    elif owner and owner.source == hook.source and owner.present and not _is_other(owner, origin):
        if hook.is_lone_stop and not owner.session.id:
            reconcile.session_named(status, owner, hook)
        else:
            reconcile.session_changed(status, owner, hook)
        return owner
    else:
        if owner and owner.is_in(*identity):
            status.end(owner, "left")  # Another process has resumed the conversation.
        agent = status.claim(*identity, origin.agent, origin.job)
        reconcile.claimed(status, agent, hook.detail, hook.metadata)
        return agent
    return None


def _turn_awaiting_stop(status: Status, agent: Agent, word: HookWord) -> int | None:
    """The turn that the screen ended first. Any other was too short for the screen to see."""
    turn = status.workspace.turns.find(agent.tab_id, agent.session.last_turn)
    if turn is None or turn.outcome != "done" or word.turn:
        return None
    word.turn = "prompted"
    return turn.number


def _is_childs(owner: Agent, hook: Hook, origin: Origin) -> bool:
    """Whether it is from an agent that the owner runs, which has resumed the owner's session."""
    if owner.hooks and owner.hooks.turn_keys.get(hook.turn_key) == A_CHILDS_TURN:
        return True
    ran_meanwhile = origin.gone and origin.stranger and owner.state in BUSY
    return owner.process in origin.ancestors or ran_meanwhile


def _is_other(agent: Agent, origin: Origin) -> bool:
    return None not in (agent.process, origin.agent) and agent.process != origin.agent


def _is_nested(owner: Agent, origin: Origin) -> bool:
    """Whether the claimant runs under the live owner, as a tool of its turn."""
    if owner.state is State.ENDED or (origin.agent and origin.agent == owner.process):
        return False
    aside = origin.agent is not None and not origin.in_foreground
    if owner.process:
        # Not below it, yet not in charge of the terminal either: a job that it left running.
        return owner.process in origin.ancestors or (owner.present and (aside or origin.gone))
    return aside and owner.state in BUSY and owner.source not in BY_HAND


def _learn(status: Status, agent: Agent, hook: Hook, origin: Origin) -> HookWord:
    word = agent.hooks = agent.hooks or HookWord()
    if hook.subagent is None:
        agent.session.transcript = hook.transcript or agent.session.transcript
        agent.session.cwd = agent.session.cwd or hook.cwd
    if origin.agent and agent.process is None:
        agent.process, agent.job = origin.agent, origin.job
        status.workspace.changes.effects.append(WatchProcess(origin.agent))
    is_back = agent.process is None or origin.in_foreground
    if agent.state is State.SUSPENDED and is_back and hook.may_claim:
        reconcile.bring_back(status, agent)
    return word


def _ended_turn(agent: Agent, word: HookWord, hook: Hook) -> int | None:
    """The hook's turn, if that has ended."""
    number = word.turn_keys.get(hook.turn_key)
    if number is None and (hook.moment in ENDINGS or hook.recovers) and not agent.open_turn:
        # With no key, or a turn known only from the terminal, an ending repeats the last one.
        if (not hook.turn_key or not word.turn) and not agent.terminal.stirred_at:
            number = agent.session.last_turn or None
    return None if number == agent.open_turn else number
