"""What a user's ssh config may ask for that only OpenSSH can do."""

import base64
import os
from contextlib import suppress

from roost_remote.ssh_settings import Settings

MAX_KEY_FILE_BYTES = 64 * 1024
SECURITY_KEY_TYPES = (b"sk-ssh-ed25519", b"sk-ecdsa-sha2-")
ONLY_IN_OPENSSH = (
    *("ControlMaster", "ControlPath", "ProxyUseFdpass", "BindInterface", "Tunnel"),
    *("PKCS11Provider", "AddKeysToAgent", "UseKeychain", "HostbasedAuthentication"),
    *("GSSAPIKeyExchange", "GSSAPIDelegateCredentials"),
    *("KnownHostsCommand", "RevokedHostKeys", "VerifyHostKeyDNS"),
    *("NoHostAuthenticationForLocalhost", "RemoteForward", "ForwardX11"),
)


def needs_openssh(hops: list[Settings]) -> str | None:
    """The first thing that asyncssh lacks, by the name that the user knows."""
    for settings in reversed(hops):
        if lacking := _lacking(settings):
            return lacking if settings is hops[-1] else f"{lacking} for {settings.target.host}"
    return None


def _lacking(settings: Settings) -> str | None:
    for keyword in ONLY_IN_OPENSSH:
        if settings.is_on(keyword.lower()):
            return keyword
    # `ssh -G` also lists a LocalForward to a socket file as a dynamic one.
    local = {line.partition(" ")[0] for line in settings.every("localforward")}
    if set(settings.every("dynamicforward")) - local:
        return "DynamicForward"
    if settings.is_on("permitlocalcommand") and settings.text("localcommand"):
        return "LocalCommand"
    if settings.text("preferredauthentications").startswith("gssapi"):
        return "GSSAPIAuthentication"
    for name in settings.every("identityfile"):
        if _is_security_key(os.path.expanduser(name)):
            return f"the security key {name}"
    return None


def _is_security_key(path: str) -> bool:
    """A private key file names its type in the clear, even with a passphrase."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                text = file.read(MAX_KEY_FILE_BYTES)
            if text.startswith(b"-----BEGIN OPENSSH"):
                text = base64.b64decode(text.split(b"-----")[2])
                return any(kind in text for kind in SECURITY_KEY_TYPES)
            return text.startswith(SECURITY_KEY_TYPES)
    return False
