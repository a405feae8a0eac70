"""The openssh transport: the system's `ssh`, with the user's config and none of our own."""

import math
import os
import re
import signal
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import trio

from roost_remote import ssh_command, ssh_failures
from roost_remote.askpass import Askpass
from roost_remote.failures import Cause, LinkFailure
from roost_remote.host_shell import HostShell
from roost_remote.mux import STREAM_ERRORS
from roost_remote.questions import Questions
from roost_remote.targets import SshTarget
from roost_remote.transport import REMOTE_COMMAND, Login

MAX_STDERR_BYTES = 16 * 1024
EXIT_SECONDS = 1


def _command(target: SshTarget, *, can_ask: bool, may_be_master: bool) -> list[str]:
    argv = [ssh_command.program(), *ssh_command.OVERRIDES]
    # -F also turns off the system's config, so it is rare.
    if ssh_command.other_home() and (config := ssh_command.user_config()).exists():
        argv += ["-F", str(config)]
    if not can_ask:
        argv += ["-o", "BatchMode=yes"]
    if not may_be_master:
        argv += ["-o", "ControlMaster=no"]
    return [*argv, *ssh_command.destination(target), REMOTE_COMMAND]


class _Ssh:
    def __init__(self, process: trio.Process) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self.stream = trio.StapledStream(process.stdin, process.stdout)
        self.stderr = b""
        self.stderr_ended = trio.Event()
        self.logged_in = False

    async def read_stderr(self) -> None:
        assert self.process.stderr
        with suppress(*STREAM_ERRORS):
            async for data in self.process.stderr:
                self.stderr = (self.stderr + data)[-MAX_STDERR_BYTES:]
        self.stderr_ended.set()

    async def end(self) -> None:
        assert self.process.stderr
        with trio.CancelScope(shield=True):
            if not self.logged_in and self.process.returncode is None:
                # Its proxy goes too. After a login, a ControlPersist master may need that.
                with suppress(OSError):
                    os.killpg(self.process.pid, signal.SIGTERM)
            await self.stream.aclose()
            self.process.terminate()
            with trio.move_on_after(EXIT_SECONDS):
                await self.process.wait()
            self.process.kill()
            await self.process.wait()
            await self.process.stderr.aclose()


@asynccontextmanager
async def open_shell(
    target: SshTarget, login: Login, *, may_be_master: bool = True
) -> AsyncIterator[trio.abc.Stream]:
    questions = Questions(login)
    askpass = Askpass(questions) if login.ask else None
    env = os.environ | {"SSH_ASKPASS_REQUIRE": "never"}
    if login.auth_sock:
        env["SSH_AUTH_SOCK"] = login.auth_sock
    argv, raised = _command(target, can_ask=bool(askpass), may_be_master=may_be_master), None
    with ExitStack() as asking:
        try:
            env |= asking.enter_context(askpass.listen()) if askpass else {}
            process = await trio.lowlevel.open_process(
                argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, start_new_session=True
            )
        except OSError as error:
            raise LinkFailure(
                Cause.CONFIG, f"cannot run {argv[0]}: {error}; install OpenSSH or set ROOST_SSH_BIN"
            ) from None
        ssh = _Ssh(process)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(ssh.read_stderr)
            try:
                with questions.connect_timeout(target.host):
                    await _log_in(target, ssh, askpass)
                asking.close()
                yield ssh.stream
            except Exception as error:
                raised = error  # The nursery would wrap it in a group.
            finally:
                await ssh.end()
                nursery.cancel_scope.cancel()
    if raised:
        raise raised


async def _log_in(target: SshTarget, ssh: _Ssh, askpass: Askpass | None) -> None:
    failure = ssh_failures.refused_login(target)

    async def answer(askpass: Askpass) -> None:
        await askpass.serve()
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        if askpass:
            nursery.start_soon(answer, askpass)
        try:
            await HostShell(ssh.stream).run(":", math.inf)
            ssh.logged_in = True
        except LinkFailure as error:
            with trio.move_on_after(EXIT_SECONDS):
                await ssh.stderr_ended.wait()
            said = ssh.stderr.decode(errors="replace").strip()
            failure = _explain(target, said, askpass.new_key if askpass else None) or error
        nursery.cancel_scope.cancel()
    if not ssh.logged_in:
        raise failure


def _explain(target: SshTarget, said: str, new_key: tuple[str, str] | None) -> LinkFailure | None:
    def find(pattern: str, default: str = "") -> str:
        return found[1] if (found := re.search(pattern, said)) else default

    if "REVOKED HOST KEY" in said:
        return ssh_failures.untrusted_key(target.host)
    if "HOST IDENTIFICATION HAS CHANGED" in said:
        return ssh_failures.changed_key(
            find(r"Host key for (\S+) has changed", target.host),
            find(r"(SHA256:[\w+/]+)", "another"),
            find(r"Offending \S+ key in (.+):\d+", str(Path.home() / ".ssh/known_hosts")),
        )
    if "Host key verification failed" in said:
        name = find(r"host key is known for (\S+)", target.host)
        return ssh_failures.unknown_key(target, *(new_key or (name, None)))
    if re.search(r"Permission denied \(|Too many authentication failures", said):
        return ssh_failures.refused_login(target)
    if mistake := find(r"(.*(?: line \d+: |Bad owner or permissions|user config file).*)"):
        return ssh_failures.mistaken_config(mistake)
    last_lines = "; ".join(said.splitlines()[-2:])
    return ssh_failures.unreachable(target.host, last_lines) if said else None
