"""A Web Push service on loopback, with TLS, that checks and decrypts what it is sent.

It shares no code with roostd, and derives its keys with plain HMAC, as RFC 8291 spells them out.
"""

import hmac
import json
import os
import re
import ssl
import threading
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.harness.machine import program, wait_for

CURVE = ec.SECP256R1()
HANG = None


def decoded(text):
    return urlsafe_b64decode(text + "==")


def encoded(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


def point(key):
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def decrypt(message, key, secret):
    def mac(key, data):
        return hmac.digest(key, data, "sha256")

    salt, sender, sealed = message[:16], message[21:86], message[86:]
    assert len(message) <= 4096 and len(sealed) <= int.from_bytes(message[16:20])
    shared = key.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(CURVE, sender))
    root = mac(salt, mac(mac(secret, shared), b"WebPush: info\0" + point(key) + sender + b"\1"))
    cipher = AESGCM(mac(root, b"Content-Encoding: aes128gcm\0\1")[:16])
    padded = cipher.decrypt(mac(root, b"Content-Encoding: nonce\0\1")[:12], sealed, None)
    assert padded.rstrip(b"\0").endswith(b"\2")
    return padded.rstrip(b"\0")[:-1]


def verified_claims(authorization, server_key):
    token, key = re.fullmatch(r"vapid t=([\w.-]+), ?k=([\w-]+)", authorization).groups()
    assert key == server_key
    head, claims, signature = token.split(".")
    assert json.loads(decoded(head))["alg"] == "ES256"
    r, s = (int.from_bytes(half) for half in (decoded(signature)[:32], decoded(signature)[32:]))
    ec.EllipticCurvePublicKey.from_encoded_point(CURVE, decoded(key)).verify(
        encode_dss_signature(r, s), f"{head}.{claims}".encode(), ec.ECDSA(SHA256())
    )
    return json.loads(decoded(claims))


class Mailbox:
    """One browser's subscription. It answers with `statuses` in turn, and then 201."""

    def __init__(self, origin, name, server_key, statuses):
        self.origin, self.server_key, self.statuses = origin, server_key, iter(statuses)
        self.key, self.secret, self.posts = ec.generate_private_key(CURVE), os.urandom(16), []
        keys = {"p256dh": encoded(point(self.key)), "auth": encoded(self.secret)}
        self.subscription = {"endpoint": f"{origin}/{name}", "keys": keys}

    def wait(self, count):
        wait_for(lambda: len(self.posts) >= count, lambda: self.posts)
        return [self._open(*post) for post in self.posts]

    def _open(self, headers, body):
        claims = verified_claims(headers["Authorization"], self.server_key)
        assert claims["aud"] == self.origin and 0 < claims["exp"] - time.time() < 86400
        assert headers["Content-Encoding"] == "aes128gcm" and int(headers["TTL"]) > 0
        assert re.fullmatch(r"[\w-]{1,32}", headers["Topic"])
        push = json.loads(decrypt(body, self.key, self.secret))
        return push | {"sub": claims["sub"], "urgency": headers["Urgency"]}


class PushService:
    """The machine's config.conf allows it, and its later processes trust the certificate."""

    def __init__(self, machine):
        self.mailboxes, self.paths, over = {}, [], threading.Event()
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                service.paths.append(self.path)
                mailbox = service.mailboxes[self.path]
                body = self.rfile.read(int(self.headers["Content-Length"]))
                mailbox.posts.append((self.headers, body))
                if (status := next(mailbox.statuses, 201)) is HANG:
                    over.wait()
                    return
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def do_GET(self):
                service.paths.append(self.path)

            def log_message(self, *_):
                pass

        certificate, key = machine.home / "push.crt", machine.home / "push.key"
        request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=push"
        request += f" -addext subjectAltName=IP:127.0.0.1 -out {certificate} -keyout {key}"
        machine.run(program("openssl"), *request.split())
        machine.env["SSL_CERT_FILE"] = str(certificate)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        self.name = f"127.0.0.1:{server.server_port}"
        machine.configure(f"web-push-services = {self.name}\n")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        machine.cleanups.append(lambda: (over.set(), server.shutdown(), server.server_close()))

    def mailbox(self, server_key, *statuses):
        name = f"s3cret-{len(self.mailboxes)}"
        self.mailboxes[f"/{name}"] = Mailbox(f"https://{self.name}", name, server_key, statuses)
        return self.mailboxes[f"/{name}"]
