"""The list of ports and forwards, where Enter starts or stops one."""

from functools import partial

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL
from roostd.ui import model
from roostd.ui.dialogs import Choice, Picker, Prompt
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts


class Ports:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._link, self._say = stage, stage.link, toasts.say

    def open(self) -> None:
        """It opens at once, so that keys typed while the hosts answer never reach a tab."""
        self._stage.dialog = waiting = Picker("Ports", [], "Looking…")
        self._link.call("ports.list", partial(self._show, waiting), waiting.cancel)

    def _show(self, waiting: Picker, found: Json) -> None:
        if self._stage.dialog is not waiting:
            return
        forwarded = {(it["host"], it["port"]) for it in found["forwards"]}
        ports = [it for it in found["ports"] if (it["host"], it["port"]) not in forwarded]
        unasked = {it["host"]: it["reason"] for it in found["unasked"]}
        hosts = [label for label in self._link.fleet.machines if label != LOCAL]
        choices = [
            *map(self._port_choice, sorted(ports, key=lambda it: it["host"] == LOCAL)),
            *map(self._forward_choice, found["forwards"]),
            *(self._host_choice(label, unasked.get(label)) for label in hosts),
        ]
        empty = "Nothing matches." if choices else "No tab listens on a port."
        self._stage.dialog = picker = Picker("Ports", choices, empty)
        picker.paste(waiting.edit.edit_text)
        self._stage.request_draw()

    def _port_choice(self, port: Json) -> Choice:
        tab = self._link.fleet.tabs.get(port["tab"])
        detail = f"{port['program']} in {model.name_of(tab) if tab else port['title']}"
        if port["host"] == LOCAL:
            show = partial(self._link.when_listed, port["tab"], self._stage.show)
            return Choice(f"localhost:{port['port']}", show, "show tab", detail=detail)
        forward = partial(self._forward, port["host"], port["port"], port["port"])
        return Choice(f"{port['host']}:{port['port']}", forward, "forward", detail=detail)

    def _forward_choice(self, forward: Json) -> Choice:
        here = forward["local_port"]

        def stop() -> None:
            said = f"Stopped the forward on localhost:{here}"
            self._link.call("forward.close", lambda _: self._say(said, "finished"), local_port=here)

        trouble = forward.get("trouble", "")
        mark = ("waiting", "⚠") if trouble else ("finished", "⇄")
        label = f"localhost:{here} → {forward['host']}:{forward['port']}"
        return Choice(label, stop, "stop", mark, trouble)

    def _host_choice(self, host: str, trouble: str | None) -> Choice:
        if trouble:
            return Choice(
                host, partial(self._say, trouble, "failed"), "", ("waiting", "⚠"), trouble
            )

        def ask() -> None:
            self._stage.dialog = Prompt(f"Port on {host}", "", take)

        def take(text: str) -> None:
            if port := self._port_in(text):
                self._forward(host, port, port)

        return Choice(f"Another port on {host}…", ask, "forward")

    def _forward(self, host: str, port: int, local_port: int) -> None:
        def opened(result: Json) -> None:
            here = result["forward"]["local_port"]
            self._say(f"localhost:{here} leads to {host}:{port}", "finished")

        def take(text: str) -> None:
            if not text.strip():
                self._forward(host, port, 0)
            elif chosen := self._port_in(text):
                self._forward(host, port, chosen)

        def refused(code: str, why: str) -> None:
            self._link.say_now(why)
            if code == "port-taken" and self._stage.dialog is None:
                self._stage.dialog = prompt = Prompt("Another port here", "", take)
                prompt.footer = "enter ok · empty: any · esc cancel"
                self._stage.request_draw()

        params = {"host": host, "port": port, "local_port": local_port}
        self._link.request("forward.open", opened, refused, **params)

    def _port_in(self, text: str) -> int | None:
        if text.strip().isdecimal() and 1 <= int(text) <= 65535:
            return int(text)
        self._link.say_now("A port is a number from 1 to 65535.")
        return None
