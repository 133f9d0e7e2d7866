"""A web site on loopback that answers as it is told, and records what it is asked."""

import contextlib
import http.server
import shutil
import ssl
import subprocess
import threading
import time
from email.message import Message
from typing import NamedTuple

from tests.servers import missing

HTML = {"Content-Type": "text/html"}
TEXT = {"Content-Type": "text/plain"}
REPORT = "The home team won the match with a late goal, and the coach praised the players after the game."
PAGE = (200, HTML, f"<title>Report</title><article><p>{REPORT}</p></article>".encode())


class Visit(NamedTuple):
    path: str
    headers: Message
    body: bytes
    time: float


def redirect(location):
    return 302, {"Location": location}, b""


def in_turn(*answers):
    """Each answer once, and then the last one for ever."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def self_signed(certificate, name="DNS:site.test"):
    """A server's TLS context for one name. The certificate is written, with its key, to the given path."""
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=site.test"
    options = ["-addext", f"subjectAltName={name}", "-keyout", certificate, "-out", certificate]
    subprocess.run([shutil.which("openssl") or missing("openssl"), *request.split(), *options], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    return tls


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        visit = Visit(self.path, self.headers, body, time.monotonic())
        answer = self.server.routes.get(self.path.partition("?")[0], (404, {}, b""))
        self.server.visits.append(visit)  # only now, since a test that sees it may change the route
        status, headers, content = answer(visit) if callable(answer) else answer
        whole = isinstance(content, bytes)
        self.send_response(status)
        for header in ({"Content-Length": len(content)} if whole else {"Connection": "close"}).items():
            self.send_header(*header)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        for part in [content] if whole else content:
            self.wfile.write(part)

    do_POST = do_GET

    def handle(self):
        with contextlib.suppress(OSError):  # the client has hung up
            super().handle()

    def log_message(self, *_):
        pass


class Site(http.server.ThreadingHTTPServer):
    """A route is a status, headers and a body, or a function from a visit to these."""

    request_queue_size = 64

    def __init__(self, routes=None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.routes = {"/page": PAGE, "/held": self._held} | (routes or {})
        self.visits, self.released = [], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def to(self, path):
        return [visit for visit in self.visits if visit.path.partition("?")[0] == path]

    def _held(self, _):
        self.released.wait()
        return PAGE
