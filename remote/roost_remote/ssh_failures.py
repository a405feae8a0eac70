"""Why a login failed and what to do, in the same words for every transport."""

import shlex

from roost_remote.failures import Cause, LinkFailure
from roost_remote.targets import SshTarget


def unreachable(host: str, why: str) -> LinkFailure:
    return LinkFailure(Cause.TRANSPORT, f"cannot reach {host}: {why}")


def refused_login(target: SshTarget) -> LinkFailure:
    return LinkFailure(
        Cause.AUTH,
        f"{target.host} refused our login; check that `{target.command()}` logs in. If that needs "
        "a passphrase or password, use `ssh-add`, or run `roost host connect` on a terminal",
    )


def unknown_key(target: SshTarget, name: str, fingerprint: str | None) -> LinkFailure:
    return LinkFailure(
        Cause.UNKNOWN_HOST_KEY,
        f"the host key of {name}{f' ({fingerprint})' if fingerprint else ''} is not in "
        f"known_hosts; run `{target.command()}` once to check and accept it",
    )


def changed_key(name: str, fingerprint: str, known_hosts: str) -> LinkFailure:
    return LinkFailure(
        Cause.CHANGED_HOST_KEY,
        f"the host key of {name} has changed to {fingerprint}, so someone may be intercepting "
        "the connection; if you expected that, run "
        f"`ssh-keygen -R {shlex.quote(name)} -f {shlex.quote(known_hosts)}`",
    )


def untrusted_key(host: str) -> LinkFailure:
    return LinkFailure(
        Cause.CHANGED_HOST_KEY,
        f"the host key of {host} is revoked, or its certificate is not valid; ask the host's "
        "administrator for its current key",
    )


def mistaken_config(mistake: object) -> LinkFailure:
    return LinkFailure(Cause.CONFIG, f"ssh cannot use your set-up; correct it: {mistake}")


def unusable_config(error: object) -> LinkFailure:
    return LinkFailure(
        Cause.CONFIG,
        f"cannot use your ssh set-up: {error}; if `ssh` itself can, add the host with "
        "`--transport openssh`",
    )
