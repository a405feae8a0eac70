"""What the form holds, and asks of the daemons. It outlasts the form, so no prompt is lost."""

from collections import deque
from collections.abc import Callable
from functools import partial

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.text import one_line
from roostd.system.user import own_environ
from roostd.ui.inbox.composer import Composer
from roostd.ui.new_agent import memory
from roostd.ui.new_agent.asking import ask_host
from roostd.ui.new_agent.courier import Courier, Undelivered
from roostd.ui.reactor import Stream
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts

MAX_PROBLEM_CHARS = 600


class Launcher:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._toasts, self._link = stage, toasts, stage.link
        self._courier = Courier(stage.link, self._take_back)
        self._returned: deque[Undelivered] = deque()
        self._asking: dict[str, Stream] = {}
        self._start_when_listed = False
        self.host, self.brand, self.directory, self.branch, self.last_branch = LOCAL, "", "", "", ""
        self.prompt = Composer("Prompt", "")
        # None until the host has said.
        self.brands: list[Json] | None = None
        self.suggestions: list[str] = []
        self.problem = ""
        self.starting = False
        # The tab that the prompt in the form came back from.
        self._came_from = ""
        # Closes the form. False if the user has left it already.
        self.dismiss: Callable[[], bool] = lambda: False

    def unsent_prompts(self) -> list[str]:
        in_form = [self.prompt.text] if self.prompt.text.strip() else []
        return [*self._courier.under_way.values(), *(it.text for it in self._returned), *in_form]

    def hosts(self) -> list[str]:
        return list(self._link.fleet.machines)

    def prepare(self) -> None:
        """A form that was left with a prompt in it opens as it was."""
        if self.starting:
            return
        if self.prompt.text.strip() and self.host in self.hosts():
            self._list_brands()
            return
        last = memory.load().host
        self.choose_host(last if last in self.hosts() else LOCAL)
        self.branch = ""
        if self._returned and not self.prompt.text.strip():
            text, self._came_from, why = self._returned.popleft()
            self.prompt = Composer("Prompt", text)
            self.complain(f"This prompt came back: {why}")

    def choose_host(self, host: str) -> None:
        chosen, tab = memory.load().by_host.get(host, memory.Chosen()), self._stage.tab
        here = tab["cwd"] if tab and tab["host"] == host else "~"
        self.host, self.brand, self.last_branch = host, chosen.brand or self.brand, chosen.branch
        self.directory, self.suggestions, self.problem = chosen.directory or here, [], ""
        self._list_brands()

    def suggest(self, text: str, then: Callable[[str], None] = lambda completed: None) -> None:
        def listed(result: Json) -> None:
            self.suggestions = [it for it in result["directories"] if it.isprintable()]
            then(result["completed"] if result["completed"].isprintable() else text)

        self._look("directory.suggest", listed, lambda _: then(text), text=text)

    def start(self) -> None:
        brand = next((it for it in self.brands or [] if it["name"] == self.brand), None)
        if brand is None:
            if self.brands is not None:  # One may have been installed, or the host be back.
                self._list_brands()
            self._start_when_listed = True
            return
        host, directory = self.host, self.directory.strip() or "~"
        chosen = memory.Chosen(self.brand, directory, self.branch.strip())
        self.starting, self.problem = True, ""
        ask_host(
            self._link,
            host,
            "agent.spawn",
            partial(self._started, host, chosen),
            self._not_started,
            argv=brand["argv"],
            cwd=directory if directory.startswith(("/", "~")) else f"~/{directory}",
            worktree=chosen.branch,
            login=True,
            # As with `roost spawn`, our environment never leaves this machine.
            **({"environ": own_environ()} if host == LOCAL else {}),
        )

    def hold(self) -> None:
        """The user has gone on editing, or has left, since asking to start."""
        self._start_when_listed = False

    def can_resend(self) -> bool:
        return self._came_from in self._link.fleet.tabs and bool(self.prompt.text.strip())

    def resend(self) -> None:
        ref = self._came_from
        self._hand_over(ref)
        self.dismiss()
        self._stage.show(ref)

    def complain(self, why: str) -> None:
        self.problem = one_line(why, MAX_PROBLEM_CHARS)

    def _list_brands(self) -> None:
        def listed(result: Json) -> None:
            self.brands, names = result["brands"], [it["name"] for it in result["brands"]]
            if not names:
                failed(f"No agent that roostd knows is on the login PATH of {self.host}.")
            elif self.brand not in names:
                self.brand = names[0]  # The user has not seen this choice, so it does not start.
            elif self._start_when_listed:
                self.start()

        def failed(why: str) -> None:
            self.brands = []
            self.complain(why)

        self.brands, self._start_when_listed = None, False
        self._look("brand.installed", listed, failed)

    def _look(
        self, op: str, then: Callable[[Json], None], failed: Callable[[str], None], **params: str
    ) -> None:
        """Only the newest question of a kind is answered, and only for the host that is shown."""
        host = self.host

        def answered(result: Json) -> None:
            if host == self.host:
                then(result)
                self._stage.request_draw()

        def refused(why: str) -> None:
            if host == self.host:
                failed(why)
                self._stage.request_draw()

        if op in self._asking:
            self._asking[op].close()
        self._asking[op] = ask_host(self._link, host, op, answered, refused, **params)

    def _started(self, host: str, chosen: memory.Chosen, result: Json) -> None:
        ref, area = str(Ref(host, result["tab"]["id"])), self._stage.main_rect()
        self.starting = False
        memory.remember(host, chosen)
        self._hand_over(ref)
        for warning in result.get("warnings", ()):
            self._toasts.say(warning, "waiting")
        if self.dismiss():
            cols, rows = self._stage.sizes[ref] = area.width, area.height - 1
            ask = self._link.ask  # A refusal means that it has exited already.
            ask("tab.resize", lambda _: None, lambda _: None, tab_id=ref, cols=cols, rows=rows)
            self._link.when_listed(ref, self._stage.show)
        else:
            self._toasts.say(f"The new agent is in tab {ref}.", "finished")

    def _hand_over(self, ref: str) -> None:
        if self.prompt.text.strip():
            self._courier.send(ref, self.prompt.text.rstrip("\n"))
        self.prompt, self._came_from = Composer("Prompt", ""), ""

    def _not_started(self, why: str) -> None:
        self.starting = False
        self.complain(why)
        self._toasts.say(f"No agent was started: {why}", "failed", 4)

    def _take_back(self, undelivered: Undelivered) -> None:
        """The form does not open by itself, as it would take keys that are meant for a tab."""
        self._returned.append(undelivered)
        self._toasts.say(f"Your prompt is kept in New agent: {undelivered.why}", "failed")
