"""The HTTP server: gunicorn, with the API's settings and its own kind of worker."""

import functools
import gc
import http
import logging
import select
import socket
import struct
import time
from typing import Any

import gunicorn.app.base
import gunicorn.util
import gunicorn.workers.gthread
import msgspec

from classmark.messages.base import Problem
from classmark.server.resources import count_cores
from classmark_api import fast_path
from classmark_api.app import create_app
from classmark_api.backpressure import STALL_SECONDS, THREADS

_LINGER_MILLISECONDS = 10
_PHRASES = {status.value: status.phrase for status in http.HTTPStatus}
_http_date = functools.lru_cache(maxsize=1)(gunicorn.util.http_date)


class Server(gunicorn.app.base.BaseApplication):  # type: ignore[misc]
    """Serves the API at one address, with a process for each core, up to four."""

    def __init__(self, host: str, port: str) -> None:
        self._address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        super().__init__()

    def load_config(self) -> None:
        settings = {
            "bind": self._address,
            "workers": min(count_cores(), 4),
            "worker_class": LingeringWorker,
            "threads": THREADS,
            "preload_app": True,
            "keepalive": 75,
            "graceful_timeout": 2,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "control_socket_disable": True,
            # No proxy's header is used, so no time is spent on asking whether the peer is a proxy.
            "forwarded_allow_ips": "*",
            "forwarder_headers": "",
            "secure_scheme_headers": {},
        }
        for name, value in settings.items():
            self.cfg.set(name, value)
        # Parsing a request reads settings some twenty times. As plain attributes, they cost no call.
        self.cfg.__dict__.update({name: setting.get() for name, setting in self.cfg.settings.items()})

    def load(self) -> Any:
        gunicorn.util.write_error = _write_problem  # gunicorn has no setting for its error pages
        own_log = logging.getLogger("gunicorn.error")
        own_log.handlers, own_log.propagate = [], True
        app = create_app()
        gc.freeze()  # the collector then skips the imported objects, so forks keep sharing their memory
        gc.enable()
        return app


class LingeringWorker(gunicorn.workers.gthread.ThreadWorker):  # type: ignore[misc]
    """A threaded worker whose threads wait briefly for a keep-alive client's next request.

    Handing the connection back to the main thread would cost as much as Flask does.
    """

    def handle(self, conn: Any) -> Any:
        # gunicorn would wait for ever on a stalled client. It clears Python's socket timeout, so the timeouts
        # are set in the kernel.
        if not conn.initialized:
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                conn.sock.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", STALL_SECONDS, 0))
        return super().handle(conn)

    def handle_request(self, req: Any, conn: Any) -> bool:
        """Answer a request, then any that arrive right after it. Return whether to keep the connection."""
        next_request = select.poll()
        next_request.register(conn.sock, select.POLLIN)
        while kept_alive := self._answer(req, conn):
            body_is_read = getattr(req.body.reader, "length", None) == 0  # else gunicorn discards the rest
            if not (body_is_read and self._has_spare_threads() and next_request.poll(_LINGER_MILLISECONDS)):
                break
            req = next(conn.parser)
        return kept_alive

    def _answer(self, req: Any, conn: Any) -> bool:
        if (reply := fast_path.answer(self.wsgi, req)) is None:
            return bool(super().handle_request(req, conn))
        kept_alive = self.alive and len(self.keepalived_conns) < self.max_keepalived
        kept_alive = kept_alive and not req.should_close()
        conn.sock.sendall(_encode(reply, kept_alive=kept_alive))
        return bool(kept_alive)

    def _has_spare_threads(self) -> bool:
        return bool(self.alive and self.nr_conns - len(self.keepalived_conns) < THREADS)


def _encode(reply: fast_path.Reply, *, kept_alive: bool) -> bytes:
    """Encode a response in one piece, so that one packet carries it."""
    status, headers, body = reply
    head = (
        f"HTTP/1.1 {status} {_PHRASES[status]}\r\nDate: {_http_date(int(time.time()))}\r\n"
        f"Connection: {'keep-alive' if kept_alive else 'close'}\r\n"
    )
    for name, value in headers:
        head += f"{name}: {value}\r\n"
    return f"{head}\r\n".encode("latin-1") + body


def _write_problem(client: socket.socket, status: int, reason: str, message: str) -> None:
    """Answer a request that is not even valid HTTP, such as one with an endless URL."""
    body = msgspec.json.encode(
        Problem(status=status, title=reason, code="bad_request", detail=message or reason)
    )
    headers = ("Content-Type", "application/problem+json"), ("Content-Length", str(len(body)))
    gunicorn.util.write_nonblock(client, _encode(fast_path.Reply(status, headers, body), kept_alive=False))
