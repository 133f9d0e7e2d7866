"""The HTTP server: gunicorn, with the API's settings and its own kind of worker."""

import gc
import logging
import os
import select
import socket
import struct
from typing import Any

import gunicorn.app.base
import gunicorn.util
import gunicorn.workers.gthread
import msgspec

from classmark.messages.base import Problem
from classmark_api import fast_path
from classmark_api.app import create_app
from classmark_api.backpressure import STALL_SECONDS, THREADS

_LINGER_MILLISECONDS = 10


class Server(gunicorn.app.base.BaseApplication):  # type: ignore[misc]
    """Serves the API at one address, with a process for each core, up to four."""

    def __init__(self, host: str, port: str) -> None:
        self._address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        super().__init__()

    def load_config(self) -> None:
        settings = {
            "bind": self._address,
            "workers": min(os.cpu_count() or 1, 4),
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

    def load(self) -> Any:
        gunicorn.util.write_error = _write_problem  # it has no setting for its own error pages
        own_log = logging.getLogger("gunicorn.error")
        own_log.handlers, own_log.propagate = [], True
        app = fast_path.wrap_app(create_app())
        gc.freeze()  # what is imported stays, so no collection need walk it or unshare its pages
        gc.enable()
        return app


class LingeringWorker(gunicorn.workers.gthread.ThreadWorker):  # type: ignore[misc]
    """A threaded worker whose threads wait briefly for a keep-alive client's next request.

    Handing the connection back to the main thread would cost as much as Flask does.
    """

    def handle(self, conn: Any) -> Any:
        if not conn.initialized:  # gunicorn blocks for ever, and clears any time-out that is set in Python
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                conn.sock.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", STALL_SECONDS, 0))
        while (kept_alive := super().handle(conn)) is True and self._has_spare_threads():
            next_request = select.poll()
            next_request.register(conn.sock, select.POLLIN)
            if not next_request.poll(_LINGER_MILLISECONDS):
                break
        return kept_alive

    def _has_spare_threads(self) -> bool:
        return bool(self.alive and self.nr_conns - len(self.keepalived_conns) < THREADS)


def _write_problem(client: socket.socket, status: int, reason: str, message: str) -> None:
    """Answer a request that is not even valid HTTP, such as one with an endless URL."""
    body = msgspec.json.encode(
        Problem(status=status, title=reason, code="bad_request", detail=message or reason)
    )
    headers = f"Connection: close\r\nContent-Type: application/problem+json\r\nContent-Length: {len(body)}"
    gunicorn.util.write_nonblock(client, f"HTTP/1.1 {status} {reason}\r\n{headers}\r\n\r\n".encode() + body)
