"""Pairing codes: short enough to type, in Crockford's alphabet, which has no look-alikes."""

import hashlib
import secrets
import unicodedata

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
LENGTH = 8
_LOOK_ALIKES = str.maketrans("OIL", "011")


def new_code() -> str:
    letters = "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))
    return f"{letters[: LENGTH // 2]}-{letters[LENGTH // 2 :]}"


def code_hash(typed: str) -> str:
    """Case, spaces and whichever dash a phone's keyboard chose make no difference."""
    letters = filter(str.isalnum, unicodedata.normalize("NFKC", typed).upper())
    return secret_hash("".join(letters).translate(_LOOK_ALIKES))


def secret_hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
