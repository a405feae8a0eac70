"""VAPID: the key that browsers bind their subscriptions to, and the tokens that it signs."""

import logging
import time
from functools import lru_cache
from pathlib import Path

from py_vapid import Vapid

from roostd.system.state_files import replace_file
from roostd.web.push.encryption import key_text, new_key

log = logging.getLogger(__name__)

HOUR = 3600
# A day is the most. Half of it leaves room for a clock that is wrong either way.
TOKEN_SECONDS = 12 * HOUR
MAX_KEPT_TOKENS = 16


class Signer:
    def __init__(self, path: Path) -> None:
        """Raises `OSError`. A key that is only unreadable for now is never replaced."""
        # Its check of `sub` refuses sound ones, such as a URL with a path.
        self._vapid = Vapid(conf={"no-strict": True})
        try:
            self._vapid.private_key = Vapid.from_pem(path.read_bytes()).private_key
        except (FileNotFoundError, ValueError) as error:
            if isinstance(error, ValueError):
                log.warning("%s is damaged, so each device must turn pushes on again", path)
                path.replace(path.with_suffix(".damaged"))
            self._vapid.private_key = new_key()
            replace_file(path, self._vapid.private_pem())
        self.public_key = key_text(self._vapid.public_key)
        self._signed = lru_cache(MAX_KEPT_TOKENS)(self._sign)

    def authorization(self, service: str, contact: str) -> str:
        # Apple asks for a new token no more than once an hour.
        return self._signed(service, contact, int(time.time()) // HOUR * HOUR + TOKEN_SECONDS)

    def _sign(self, service: str, contact: str, expiry: int) -> str:
        claims = {"aud": f"https://{service}", "sub": contact, "exp": expiry}
        return str(self._vapid.sign(claims)["Authorization"])
