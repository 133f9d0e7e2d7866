"""Keeping each project, and Redis as a whole, within its memory."""

from classmark.errors import Full
from classmark.messages.projects import Settings
from classmark.server.ledger import activity, stream
from classmark.server.ledger.connection import Link, key

HEADROOM = 0.8  # of Redis's `maxmemory`; the rest lets workers and wake-ups carry on


def expire(link: Link, project_id: str, name: str, settings: Settings, target: int | None = None) -> None:
    within = link.project_memory if target is None else target
    while link.run("retire", project_id, name, settings.keep_results, settings.story_window, within):
        pass


def make_room(link: Link, project_id: str, name: str, settings: Settings, needed: int) -> None:
    """Frees a little extra, so that the next jobs are not each sent to Redis twice."""
    spare = min(link.project_memory // 50, 16 << 20)
    expire(link, project_id, name, settings, max(0, link.project_memory - needed - spare))


def why_full(link: Link, project_id: str, name: str) -> Full:
    behind = [group for group in stream.groups(link, name) if group.may_be_behind]
    waiting = activity.backlog(link, project_id).documents
    causes = [f"{waiting:,} documents are waiting for a worker"] if waiting else []
    if behind:
        names = ", ".join(repr(group.name) for group in behind)
        causes.append(
            f"the consumer group {names} has not acknowledged its results (resume it, or delete it)"
        )
    elif link.redis.exists(key("stories", project_id)):
        causes.append(
            "its running stories take room (shorten `story_window`), or nothing is reading its results"
        )
    elif not waiting or link.redis.exists(key("finished", project_id)):
        causes.append("nothing is reading its results (fetch them, or read them with a consumer group)")
    return Full(
        "project_full", f"{name!r} has used its {link.project_memory:,} bytes: {', and '.join(causes)}."
    )


def redis_is_full(link: Link) -> bool:
    memory = link.redis.info("memory")
    return bool(memory["maxmemory"] and memory["used_memory"] > HEADROOM * memory["maxmemory"])


def purge(link: Link, project_id: str, name: str) -> None:
    while link.run("purge", project_id, name, activity.KEPT_HOURS):
        pass
