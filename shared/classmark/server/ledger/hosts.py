"""The fetch lane's URLs by host, so that a long queue for one host hides no other's."""

from collections.abc import Collection, Sequence

from classmark.server.ledger import queues
from classmark.server.ledger.connection import Link, key
from classmark.server.ledger.job_spec import Chunk


def file(link: Link, chunks: Sequence[Chunk], hosts: Sequence[str]) -> None:
    """Give up the lease on one project's chunks until they are drawn. No host may contain a space."""
    pairs = (value for chunk, host in zip(chunks, hosts, strict=True) for value in (chunk.entry, host))
    link.run("file", chunks[0].order.project_id, *pairs)


def projects(link: Link) -> list[str]:
    """The ids of those with URLs in the lane."""
    return [project.decode() for project in link.redis.zrange(key("fetch", "turns"), 0, -1)]


def draw(link: Link, project_id: str, most: int, passing_over: Collection[str]) -> list[Chunk]:
    """Lease one URL each from up to `most` hosts, which take turns."""
    return queues.as_chunks(link, link.run("draw", project_id, most, link.project_memory, *passing_over))
