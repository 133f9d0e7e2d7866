"""Redis users that can read one project's results and nothing else."""

from classmark.ledger.link import Link, key

PREFIX = "classmark-"
_COMMANDS = (
    "ping hello select client|setname xread xreadgroup xack xclaim xautoclaim xpending "
    "xrange xrevrange xlen xinfo xgroup|create xgroup|createconsumer xgroup|delconsumer"
)


def synchronize(link: Link, wanted: dict[str, tuple[str, str]]) -> None:
    """Make Redis's users those of the database, which Redis forgets at a restart.

    `wanted` gives each user's project and password hash.
    """
    present = {user for user in link.redis.acl_users() if user.startswith(PREFIX)}
    for user in present - wanted.keys():
        link.redis.acl_deluser(user)
    for user in wanted.keys() - present:
        project, hashed = wanted[user]
        rules = [
            "reset",
            "on",
            f"#{hashed}",
            f"~{key('results', project)}",
            *(f"+{name}" for name in _COMMANDS.split()),
        ]
        link.redis.execute_command("ACL SETUSER", user, *rules)
