"""The Redis users behind `consume` keys, each of which can read one project's results and nothing else."""

import re

import redis

from classmark.errors import Conflict
from classmark.server.ledger.connection import LedgerConnection, key

_OURS = re.compile(r"classmark-[0-9a-f]{12}")  # a key's id
_COMMANDS = (
    "ping hello select client|setname xread xreadgroup xack xclaim xautoclaim xpending "
    "xrange xrevrange xlen xinfo xgroup|create xgroup|createconsumer xgroup|delconsumer"
)


def synchronize(ledger: LedgerConnection, wanted: dict[str, tuple[str, str]]) -> None:
    """Make Redis's users match the database's keys. Redis forgets them at a restart.

    `wanted` gives each user's project and password hash.
    """
    try:
        present = set(filter(_OURS.fullmatch, ledger.redis.acl_users()))
    except redis.ResponseError as error:  # managed Redis services often withhold the command
        if wanted:
            raise Conflict("no_redis_users", f"This Redis lets classmark make no users: {error}.") from None
        return
    for user in present - wanted.keys():
        ledger.redis.acl_deluser(user)
    for user in wanted.keys() - present:
        project, hashed = wanted[user]
        rules = [
            "reset",
            "on",
            f"#{hashed}",
            f"~{key('results', project)}",
            *(f"+{name}" for name in _COMMANDS.split()),
        ]
        ledger.redis.execute_command("ACL SETUSER", user, *rules)
