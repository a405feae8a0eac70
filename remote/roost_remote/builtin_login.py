"""Log in with asyncssh, through any proxy or jump hosts. It all runs in the asyncio thread."""

import asyncio
import os
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import asyncssh

from roost_remote import identities, ssh_failures
from roost_remote.builtin_config import config_file
from roost_remote.failures import Cause, LinkFailure
from roost_remote.known_hosts import KnownHost
from roost_remote.questions import new_key_question
from roost_remote.ssh_settings import Settings
from roost_remote.targets import SshTarget
from roost_remote.transport import Ask, Login

MAX_CHALLENGES = 10
ACCEPTS_NEW_KEYS = ("accept-new", "no", "off", "false")
REFUSES_NEW_KEYS = ("yes", "true")


def explain(target: SshTarget, error: Exception) -> LinkFailure:
    if isinstance(error, LinkFailure):
        return error
    if isinstance(error, asyncssh.PermissionDenied):
        return ssh_failures.refused_login(target)
    if isinstance(error, ValueError):
        return ssh_failures.unusable_config(error)
    return ssh_failures.unreachable(target.host, str(error) or type(error).__name__)


class _Client(asyncssh.SSHClient):
    """One try at logging in to one host."""

    def __init__(
        self, who: str, settings: Settings, files: list[Path], login: Login, ask: Ask
    ) -> None:
        self.untrusted_key: asyncssh.SSHKey | None = None
        self._who, self._settings, self._files = who, settings, list(files)
        self._login, self._ask = login, ask
        self._passwords = self._rounds = self._challenges = 0
        self._declined = False

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.untrusted_key = key  # This cannot wait for an answer, so we ask and connect again.
        return False

    async def public_key_auth_requested(self) -> list[asyncssh.SSHKeyPair] | None:
        ask = (lambda text: self._ask("secret", text)) if self._login.ask else None
        while self._files:
            if pairs := await identities.load_pairs(self._files.pop(0), self._settings, ask):
                return pairs
        return None

    def _may_ask(self, tries: int) -> bool:
        return bool(self._login.ask) and not self._declined and tries <= identities.SECRET_TRIES

    async def password_auth_requested(self) -> str | None:
        self._passwords += 1
        if not self._may_ask(self._passwords):
            return None
        return await self._answer(f"{self._who}'s password:", echo=False)

    def kbdint_auth_requested(self) -> str | None:
        self._rounds += 1
        return "" if self._may_ask(self._rounds) else None

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        answers = []
        for prompt, echo in prompts:
            self._challenges += 1
            text = " ".join(filter(None, (f"({self._who})", name, instructions, prompt)))
            if self._challenges > MAX_CHALLENGES:
                return None
            if (answer := await self._answer(text, echo=echo)) is None:
                return None
            answers.append(answer)
        return answers

    async def _answer(self, text: str, *, echo: bool) -> str | None:
        answer = await self._ask("text" if echo else "secret", text)
        self._declined = answer is None
        return answer


class Connector:
    """Whatever it opens is closed with `cleanup`."""

    def __init__(self, login: Login, ask: Ask, cleanup: AsyncExitStack) -> None:
        self._login, self._ask, self._cleanup = login, ask, cleanup

    async def connect(self, hops: list[Settings]) -> asyncssh.SSHClientConnection:
        """Log in to each host through the one before it."""
        connection = None
        for settings in hops:
            try:
                connection = await self._log_in(settings, connection)
            except (OSError, ValueError, asyncssh.Error) as error:
                raise explain(settings.target, error) from None
            self._cleanup.callback(connection.abort)
        assert connection
        return connection

    async def _log_in(
        self, settings: Settings, via: asyncssh.SSHClientConnection | None
    ) -> asyncssh.SSHClientConnection:
        known = await asyncio.to_thread(KnownHost, settings)
        files = identities.identity_files(settings)
        host = settings.target.host
        who = f"{user}@{host}" if (user := settings.text("user")) else host
        accepted_key = False
        while True:
            client = _Client(who, settings, files, self._login, self._ask)
            try:
                return await self._try(settings, known, client, via)
            except identities.StaysLocked as locked:
                files.remove(locked.args[0])  # The server awaits a signature, so start again.
            except asyncssh.HostKeyNotVerifiable:
                if client.untrusted_key is None or accepted_key:
                    raise ssh_failures.untrusted_key(known.name) from None
                await self._accept(settings, known, client.untrusted_key)
                accepted_key = True

    async def _accept(self, settings: Settings, known: KnownHost, key: asyncssh.SSHKey) -> None:
        fingerprint = key.get_fingerprint()
        if known.listed_in:
            raise ssh_failures.changed_key(known.name, fingerprint, str(known.listed_in))
        policy = settings.text("stricthostkeychecking").lower()
        question = new_key_question(known.name, fingerprint)
        if policy not in ACCEPTS_NEW_KEYS:
            if policy in REFUSES_NEW_KEYS or await self._ask("confirm", question) != "yes":
                raise ssh_failures.unknown_key(settings.target, known.name, fingerprint)
        try:
            known.remember(key)
        except OSError as error:
            raise LinkFailure(Cause.CONFIG, f"cannot record the host key: {error}") from None

    async def _try(
        self,
        settings: Settings,
        known: KnownHost,
        client: _Client,
        via: asyncssh.SSHClientConnection | None,
    ) -> asyncssh.SSHClientConnection:
        chosen: dict[str, Any] = {"server_host_key_algs": known.algorithms()}
        if not via and (command := settings.text("proxycommand")):
            chosen["sock"] = await self._start_proxy(command)
        agent = self._agent(settings.text("identityagent", "SSH_AUTH_SOCK"))
        if settings.is_on("forwardagent"):
            forwarded = settings.text("forwardagent")
            chosen["agent_forwarding"] = agent if forwarded == "yes" else self._agent(forwarded)
        agent_keys = await self._agent_keys(agent, settings)

        with config_file(settings) as path:
            return await asyncssh.connect(
                settings.hostname,
                settings.port,
                config=[path],
                tunnel=via,
                host_key_alias=settings.text("hostkeyalias") or None,
                client_factory=lambda: client,
                known_hosts=(known.keys, known.authorities, known.revoked),
                # With no keys of its own, asyncssh asks the client for each file's in turn.
                client_keys=agent_keys or None,
                client_certs=[],
                agent_identities=None,
                agent_path=None,
                # The caller keeps the time, since it stops the clock for a question.
                connect_timeout=0,
                login_timeout=0,
                **chosen,
            )

    def _agent(self, setting: str | None) -> str:
        if setting in ("SSH_AUTH_SOCK", "$SSH_AUTH_SOCK"):
            return self._login.auth_sock or os.environ.get("SSH_AUTH_SOCK", "")
        if setting and setting.startswith("$"):
            return os.environ.get(setting[1:], "")
        return os.path.expanduser(setting or "")

    async def _agent_keys(self, path: str, settings: Settings) -> list[asyncssh.SSHKeyPair]:
        if not path:
            return []
        agent = await self._cleanup.enter_async_context(asyncssh.SSHAgentClient(path))
        try:
            keys = list(await agent.get_keys())
        except (OSError, ValueError):
            return []  # An agent that has gone is no reason not to try the files.
        if not settings.is_on("identitiesonly"):
            return keys
        halves = map(identities.public_half, identities.identity_files(settings))
        wanted = {half.public_data for half in halves if half}
        return [key for key in keys if key.key_public_data in wanted]

    async def _start_proxy(self, command: str) -> socket.socket:
        """asyncssh would run it with no shell, and take its stderr for SSH traffic."""
        ours, theirs = socket.socketpair()
        self._cleanup.callback(ours.close)
        lent = {"SSH_AUTH_SOCK": self._login.auth_sock} if self._login.auth_sock else {}
        with theirs:
            proxy = await asyncio.create_subprocess_shell(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=os.environ | lent,
                start_new_session=True,
            )

        async def end() -> None:
            if proxy.returncode is None:
                with suppress(OSError):
                    os.killpg(proxy.pid, signal.SIGKILL)
            await proxy.wait()

        self._cleanup.push_async_callback(end)
        return ours
