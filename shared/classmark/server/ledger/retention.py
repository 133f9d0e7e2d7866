"""Keeps each project, and Redis as a whole, within its memory: drops old results, and pauses fetching."""

from typing import NamedTuple

from classmark.errors import Full
from classmark.messages.projects import Settings
from classmark.server.ledger import activity, stream
from classmark.server.ledger.connection import LedgerConnection, key

# Shares of Redis's `maxmemory`.
CROWDED = 0.7  # above this, delivered results are dropped early and fetching pauses for large projects
FULL = 0.8  # above this, new jobs are refused, so that the workers have room to finish


class FetchLimits(NamedTuple):
    """The bytes that a project may hold before its URLs have to wait."""

    pause_at: int  # beyond this, only the URLs of jobs that a client is waiting for are fetched
    stop_at: int  # beyond this, only the few that a job's reader needs next


def expire(
    ledger: LedgerConnection, project_id: str, name: str, settings: Settings, target: int | None = None
) -> None:
    """Drop expired jobs and story records, then delivered results until the project is within `target` bytes.

    By default the target is the project's memory limit.
    """
    request = {
        "project": project_id,
        "name": name,
        "keep_results": settings.keep_results,
        "story_window": settings.story_window,
        "target": ledger.project_memory if target is None else target,
    }
    while ledger.run("expire", request):
        pass


def make_room(ledger: LedgerConnection, project_id: str, name: str, settings: Settings, needed: int) -> None:
    """Drop delivered results until a job of `needed` bytes fits."""
    extra = min(
        ledger.project_memory // 50, 16 << 20
    )  # so that the next jobs are not each sent to Redis twice
    expire(ledger, project_id, name, settings, max(0, ledger.project_memory - needed - extra))


def cleanup_target(ledger: LedgerConnection, project_id: str, held: int, *, crowded: bool) -> int:
    """The bytes down to which the periodic cleanup should drop a project's delivered results."""
    if crowded:
        return held // 2
    leaving_room = ledger.project_memory * 3 // 4  # for the pages of waiting URLs
    if held > leaving_room and ledger.redis.exists(key("filed", project_id)):
        return leaving_room
    return ledger.project_memory


def fetch_limits(ledger: LedgerConnection) -> FetchLimits:
    """Return the limits on fetching, which are lower when Redis is short of memory.

    They are needed because a page's size is unknown when its job is accepted, so no memory can be reserved
    for it.
    """
    used, limit = _redis_memory(ledger)
    pause_at, stop_at = ledger.project_memory, ledger.project_memory * 3 // 2
    if limit and used > CROWDED * limit:
        pause_at = stop_at = 0 if used > FULL * limit else min(pause_at, limit // 100)
    return FetchLimits(pause_at, stop_at)


def fetching_is_paused(ledger: LedgerConnection, project_id: str) -> bool:
    """Whether the project has URLs that wait for memory."""
    return bool(ledger.redis.exists(key("filed", project_id))) and (
        activity.backlog(ledger, project_id).bytes > fetch_limits(ledger).pause_at
    )


def why_full(ledger: LedgerConnection, project_id: str, name: str) -> Full:
    """Return the error for a job that does not fit. Its message says what takes up the project's memory."""
    behind = [group for group in stream.groups(ledger, name) if group.may_be_behind]
    waiting = activity.backlog(ledger, project_id).documents
    paused = fetching_is_paused(ledger, project_id)
    causes = [f"{waiting:,} documents are waiting for {'room' if paused else 'a worker'}"] if waiting else []
    if behind:
        names = ", ".join(repr(group.name) for group in behind)
        causes.append(
            f"the consumer group {names} has not acknowledged its results (resume it, or delete it)"
        )
    elif ledger.redis.exists(key("stories", project_id)):
        causes.append(
            "its running stories take room (shorten `story_window`), or nothing is reading its results"
        )
    elif paused or not waiting or ledger.redis.exists(key("finished", project_id)):
        causes.append("nothing is reading its results (fetch them, or read them with a consumer group)")
    return Full(
        "project_full", f"{name!r} has used its {ledger.project_memory:,} bytes: {', and '.join(causes)}."
    )


def redis_is_full(ledger: LedgerConnection, share: float = FULL) -> bool:
    """Whether Redis uses more than this share of its `maxmemory`."""
    used, limit = _redis_memory(ledger)
    return bool(limit and used > share * limit)


def purge(ledger: LedgerConnection, project_id: str, name: str) -> None:
    """Remove all that a project has in Redis, and turn away the requests that are still on their way."""
    while ledger.run("purge", {"project": project_id, "name": name, "activity_hours": activity.KEPT_HOURS}):
        pass


def clear_name(ledger: LedgerConnection, name: str) -> None:
    """Remove what an earlier project of this name left in Redis, as it does when the database is lost.

    Call it in the transaction that creates the project. A stream that never held a result stays, since a
    consumer may have made its group ahead of the project.
    """
    results = key("results", name)
    used = ledger.redis.type(results) == b"stream" and ledger.redis.xinfo_stream(results)["entries-added"] > 0
    if used:
        found = {
            project.rpartition(b":")[2] for project in ledger.redis.scan_iter(key("project", "*"), 10_000)
        }
        ledger.redis.unlink(results)
    else:  # with no results, it can only have waiting jobs, so the slow scan is not needed
        found = set(ledger.redis.zunion([key("assign", "turns"), key("fetch", "turns")]))
    for project_id in map(bytes.decode, found):
        if _name_of(ledger, project_id) == name:
            purge(ledger, project_id, name)


def _name_of(ledger: LedgerConnection, project_id: str) -> str | None:
    """Return the project's name as recorded in one of its jobs, or None if it has no job."""
    for jobs in ("open", "finished", "unpublished", "spent"):
        for job_id in ledger.redis.zrange(key(jobs, project_id), -1, -1):
            if name := ledger.redis.hget(key("job", job_id.decode()), "name"):
                return str(name.decode())
    return None


def _redis_memory(ledger: LedgerConnection) -> tuple[int, int]:
    """The bytes that Redis uses, and its `maxmemory`, which is 0 if there is no limit."""
    memory = ledger.redis.info("memory")
    return memory["used_memory"], memory["maxmemory"]
