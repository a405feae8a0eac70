"""`dialog.answer`: find the dialog that the user means, or say why it cannot be answered."""

from secrets import token_hex

import trio

from roost_protocol import RoostError
from roost_protocol.ops.dialogs import Answered, DialogAnswer
from roost_protocol.ops.turns import TabPrompt
from roost_protocol.shapes import Option
from roost_protocol.text import plain
from roostd.brands.menu import Choice
from roostd.core.agent import Agent, Dialog, State
from roostd.core.signals.menu import take_answer
from roostd.core.workspace import is_seat
from roostd.daemon.feature import Caller, Context, LiveTab, handler
from roostd.features.dialogs import rules, sight
from roostd.features.dialogs.pressing import LOOK_SECONDS, Presser, gone
from roostd.features.dialogs.sight import Sight
from roostd.features.dialogs.watching import Watcher

# A hook may tell of a dialog this long before it is drawn.
DRAW_SECONDS = 2.0
# How long an agent that was refused has to come back to its prompt.
PROMPT_SECONDS = 15.0


class Answering:
    def __init__(self, context: Context, watcher: Watcher) -> None:
        self._reactor, self._terminals, self._watcher = context.reactor, context.terminals, watcher
        self._workspace = context.reactor.workspace

    @handler
    async def answer(self, params: DialogAnswer, caller: Caller) -> Answered:
        with self._reactor.apply():
            agent = self._agent_of(params)
            name = params.dialog_id or agent.name_of(agent.dialogs[0])
            live = self._terminals.live(agent.tab_id)
        found = await self._wait_drawn(live, agent, name)
        option = rules.option_named(params.option, found.seen.options)
        choice = found.menu.choices[option.number - 1]
        text = _text_for(choice, option, params.text)
        is_prompt = bool(choice.text and choice.text.goes == "prompt")
        inline = "" if is_prompt else " ".join(text.split())
        await self._choose(live, agent, found, option.number - 1, inline)
        if text and is_prompt:
            await _send(caller, agent, text)
        return Answered(name, option)

    def _agent_of(self, params: DialogAnswer) -> Agent:
        workspace, tab = self._workspace, self._workspace.tabs.get(params.tab_id)
        if tab:
            here = [workspace.agents.by_id.get(tab.agent_id), *workspace.guests_of(params.tab_id)]
        else:
            here = [workspace.agent_named(params.tab_id)]
        agent = next((it for it in here if it and it.state is State.WAITING and it.dialogs), None)
        if agent is None:
            raise gone(f"{params.tab_id} has no dialog open")
        if is_seat(agent.tab_id):
            where = workspace.whereabouts(agent.tab_id)
            raise RoostError("unreadable", f"only a tab's dialog can be answered here. {where}")
        return agent

    async def _wait_drawn(self, live: LiveTab, agent: Agent, name: str) -> Sight:
        """Nothing else runs between its last look and the return."""
        deadline = trio.current_time() + DRAW_SECONDS
        while True:
            with self._reactor.apply(live.id):
                dialog = self._still_open(live, agent, name)
                if dialog.options and (found := sight.look(live)):
                    return found
            if trio.current_time() > deadline:
                way = f"`roost attach {live.id}` opens the tab"
                raise RoostError("unreadable", f"dialog {name}: {dialog.unreadable}; {way}")
            await trio.sleep(LOOK_SECONDS)

    def _still_open(self, live: LiveTab, agent: Agent, name: str) -> Dialog:
        if live.closed or live.agent is not agent or agent.state is not State.WAITING:
            raise gone(f"dialog {name} has closed")
        if self._watcher.recent(live).answering:
            raise gone("someone else is answering")
        self._watcher.look(live)
        dialog = next((it for it in agent.dialogs if agent.name_of(it) == name), None)
        if dialog is None:
            now = agent.dialogs[0]
            raise gone(f"dialog {name} is not open, but {agent.name_of(now)} is: {now.text}")
        if dialog.was_left:
            raise gone(f"dialog {name} has left the screen, or someone has typed in it")
        return dialog

    async def _choose(
        self, live: LiveTab, agent: Agent, found: Sight, index: int, text: str
    ) -> None:
        recent = self._watcher.recent(live)
        presser, has_closed = Presser(self._reactor, live, agent, found, recent), False
        recent.answering = agent.name_of(presser.dialog)
        try:
            await presser.choose(index, text)
            has_closed = True
        finally:
            recent.answering = ""
            with self._reactor.apply(live.id):
                if not (live.closed or self._reactor.stopping):
                    self._record(live, agent, presser, has_closed=has_closed)

    def _record(self, live: LiveTab, agent: Agent, presser: Presser, *, has_closed: bool) -> None:
        if has_closed:
            asks_more = bool(sight.look(live) or live.reading().best("waiting"))
            take_answer(live.status(), agent, presser.dialog, may_go_on=not asks_more)
        elif presser.may_have_answered:
            self._watcher.note_touched(live)
        self._watcher.look(live)
        live.settle_soon()


def _text_for(choice: Choice, option: Option, given: str | None) -> str:
    text, named = plain(given or "").strip(), f"option {option.number}, {option.label!r},"
    if text and not choice.text:
        raise RoostError("invalid-param", f"{named} takes no text; nothing was chosen")
    if not text and choice.text and not choice.text.without_text:
        raise RoostError("invalid-param", f"{named} needs text: give it with --text")
    return text


async def _send(caller: Caller, agent: Agent, text: str) -> None:
    """For an agent whose No goes back to its prompt."""
    try:
        await caller.run(
            TabPrompt(
                agent.ref, text, token=token_hex(8), when_idle=True, queue_seconds=PROMPT_SECONDS
            )
        )
    except RoostError as error:
        problem = f"the option was chosen, but its text did not follow: {error.message}"
        raise RoostError("stalled", problem) from None
