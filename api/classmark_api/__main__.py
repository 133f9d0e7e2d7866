"""The `api` role: `python -m classmark_api HOST PORT`."""

import os
import sys
from typing import Any

import gunicorn.app.base

from classmark import logs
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
            "graceful_timeout": 5,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return create_app()


if __name__ == "__main__":
    logs.configure("api")
    Server().run()
