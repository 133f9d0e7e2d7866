"""Celery's use of Redis: the app that the roles run, and the messages that wake them.

A wake-up is a Celery task without arguments, which tells a role to look for work. Nothing here needs free
memory in Redis, so the roles can start and work off the backlog even when Redis is full.
"""

import base64
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

import msgspec

from classmark.server.ledger.connection import LedgerConnection, connection_options, key

ROLES = ("worker", "trainer", "fetcher")  # each has a Celery queue of its name
MAX_WAITING_WAKE_UPS = 64
_WAKE_UP_LIFETIME = timedelta(seconds=10)
_NO_ARGUMENTS = base64.b64encode(b"[[], {}, {}]").decode()


def make_app(redis_url: str) -> Any:
    """Build the Celery app, which connects to Redis just as the ledger does."""
    import celery  # only the roles need it, and it is slow to import
    import kombu

    # Celery fails on most of the options that a Redis URL can hold, so it gets a bare URL and the options as
    # settings.
    options = connection_options(redis_url)
    app = celery.Celery("classmark", broker=_plain_url(options), fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_queues=[kombu.Queue(role, no_declare=True) for role in ROLES],  # declaring one is a write
        task_default_queue="fetcher",
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,  # else a busy process takes the wake-up meant for an idle one
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
        broker_connection_max_retries=None,
        broker_use_ssl={name: value for name, value in options.items() if name.startswith("ssl_")} or False,
        broker_transport_options={
            "global_keyprefix": key("celery", ""),
            "ack_emulation": False,  # it would store each message again, and a wake-up may be lost
            "socket_timeout": options["socket_timeout"],
            "socket_connect_timeout": options["socket_connect_timeout"],
            "max_retries": 0,
        },
    )
    return app


def send_wake_up(ledger: LedgerConnection, role: str, task: str) -> None:
    """Ask a role to run a task. Celery's own `send_task` would be refused by a full Redis."""
    task_id = str(uuid.uuid4())
    message = {  # version 2 of Celery's message protocol, in the envelope of its Redis transport
        "body": _NO_ARGUMENTS,
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": {
            "lang": "py",
            "task": task,
            "id": task_id,
            "expires": (datetime.now(UTC) + _WAKE_UP_LIFETIME).isoformat(),
        },
        "properties": {
            "body_encoding": "base64",
            "correlation_id": task_id,
            "delivery_tag": task_id,
            "delivery_info": {"exchange": "", "routing_key": role},
        },
    }
    ledger.run("wake", {"role": role, "max_waiting": MAX_WAITING_WAKE_UPS}, msgspec.json.encode(message))


def has_wake_up(ledger: LedgerConnection, role: str) -> bool:
    """Whether a wake-up is waiting for this role."""
    return bool(ledger.redis.exists(key("celery", role)))


def _plain_url(options: dict[str, Any]) -> str:
    """The server's address, login and database number, as Celery spells them."""
    login = ":".join(quote(options.get(part) or "", safe="") for part in ("username", "password"))
    database, host = options.get("db", 0), options.get("host", "localhost")
    return f"redis://{login}@{f'[{host}]' if ':' in host else host}:{options.get('port', 6379)}/{database}"
