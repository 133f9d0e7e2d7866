"""The `api` role: `python -m classmark_api HOST PORT`."""

import gc
import logging
import os
import socket
import sys
from typing import Any

import gunicorn.app.base
import gunicorn.util
import msgspec

from classmark import logs
from classmark.messages.base import Problem
from classmark_api.app import create_app
from classmark_api.crowding import THREADS


class Server(gunicorn.app.base.BaseApplication):  # type: ignore[misc]
    def load_config(self) -> None:
        host, port = sys.argv[1:]
        settings = {
            "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            "workers": min(os.cpu_count() or 1, 4),
            "worker_class": "gthread",
            "threads": THREADS,
            "preload_app": True,
            "keepalive": 75,
            "graceful_timeout": 2,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        gunicorn.util.write_error = _write_problem  # it has no setting for its own error pages
        own_log = logging.getLogger("gunicorn.error")
        own_log.handlers, own_log.propagate = [], True
        app = create_app()
        gc.freeze()
        return app


def _write_problem(client: socket.socket, status: int, reason: str, message: str) -> None:
    """Answers a request that is not even valid HTTP, such as one with an endless URL."""
    body = msgspec.json.encode(Problem(status, reason, "bad_request", message or reason))
    headers = f"Connection: close\r\nContent-Type: application/problem+json\r\nContent-Length: {len(body)}"
    gunicorn.util.write_nonblock(client, f"HTTP/1.1 {status} {reason}\r\n{headers}\r\n\r\n".encode() + body)


if __name__ == "__main__":
    logs.configure("api")
    Server().run()
