"""A small OpenID Connect provider on loopback."""

import base64
import contextlib
import hashlib
import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "labeler", "the-clients-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "one"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        metadata = {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "jwks_uri": f"{url}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }
        keys = {"keys": [self.server.key.as_dict(private=False)]}
        self._answer(200, keys if self.path == "/keys" else metadata)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge, id_token = self.server.grants.pop(form["code"], (None, None))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        client = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        if proof.decode().rstrip("=") != challenge or client != f"{CLIENT_ID}:{CLIENT_SECRET}":
            self._answer(400, {"error": "invalid_grant"})
        else:
            self._answer(200, {"access_token": "a", "token_type": "Bearer", "id_token": id_token})

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.key, self.grants = f"http://127.0.0.1:{self.server_port}", new_key(), {}

    def approve(self, url, key=None, **claims):
        """Where a browser that was sent to `url` comes back, once the person has signed in."""
        assert url.startswith(f"{self.url}/authorize?")
        asked, now, code = dict(parse_qsl(urlsplit(url).query)), int(time.time()), uuid.uuid4().hex
        usual = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600}
        claims = usual | {"nonce": asked["nonce"]} | claims
        id_token = jwt.encode({"alg": "ES256", "kid": "one"}, claims, key or self.key)
        self.grants[code] = asked["code_challenge"], id_token
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


@contextlib.contextmanager
def providing():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
