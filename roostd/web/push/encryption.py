"""A push that only one browser can read: RFC 8291, as one record of RFC 8188. Pure.

http-ece does this too, but has no wheel.
"""

from base64 import b64decode, urlsafe_b64encode
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

# What every push service must take.
MAX_MESSAGE_BYTES = 4096
SALT_BYTES = SECRET_BYTES = 16
# Less the header, the mark of the last record, and the cipher's tag.
MAX_PLAIN_BYTES = MAX_MESSAGE_BYTES - 86 - 1 - 16
LAST_RECORD = b"\x02"


class Reader(NamedTuple):
    key: ec.EllipticCurvePublicKey
    secret: bytes


def reader_of(p256dh: str, auth: str) -> Reader:
    """From a subscription's keys. Raises `ValueError`."""
    if len(secret := _bytes_of(auth)) != SECRET_BYTES:
        raise ValueError(f"the secret is not of {SECRET_BYTES} bytes")
    key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), _bytes_of(p256dh))
    return Reader(key, secret)


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_text(key: ec.EllipticCurvePublicKey) -> str:
    return urlsafe_b64encode(_point(key)).decode().rstrip("=")


def encrypt(plain: bytes, reader: Reader, key: ec.EllipticCurvePrivateKey, salt: bytes) -> bytes:
    """`key` and `salt` must be new for each message."""
    ours = _point(key.public_key())
    parties = b"WebPush: info\0" + _point(reader.key) + ours
    shared = HKDF(SHA256(), 32, reader.secret, parties).derive(key.exchange(ec.ECDH(), reader.key))
    cipher = AESGCM(HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(shared))
    nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(shared)
    header = salt + MAX_MESSAGE_BYTES.to_bytes(4) + bytes([len(ours)]) + ours
    return header + cipher.encrypt(nonce, plain + LAST_RECORD, None)


def _point(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def _bytes_of(text: str) -> bytes:
    bare = text.rstrip("=")
    return b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
