"""Queues the URLs to fetch by host, so that many URLs of one host do not delay those of others."""

from collections.abc import Collection, Sequence

from classmark.server.ledger import queues
from classmark.server.ledger.connection import LedgerConnection, key
from classmark.server.ledger.job_spec import Chunk
from classmark.server.ledger.retention import FetchLimits


def queue_by_host(ledger: LedgerConnection, chunks: Sequence[Chunk], hosts: Sequence[str]) -> None:
    """End the lease on one project's URLs, and put each in its host's queue for `claim_urls`.

    Each chunk is one URL, and `hosts` has the host of each. No host may contain a space.
    """
    urls = [
        {"entry": chunk.entry, "job": chunk.job, "index": chunk.first, "host": host}
        for chunk, host in zip(chunks, hosts, strict=True)
    ]
    ledger.run("queue_by_host", {"project": chunks[0].spec.project_id, "urls": urls})


def waiting_projects(ledger: LedgerConnection) -> list[str]:
    """The ids of the projects that have URLs in the fetch queue."""
    return [project.decode() for project in ledger.redis.zrange(key("fetch", "turns"), 0, -1)]


def claim_urls(
    ledger: LedgerConnection, project_id: str, max_urls: int, skip: Collection[str], limits: FetchLimits
) -> list[Chunk]:
    """Lease one URL each from up to `max_urls` hosts, which take turns, passing over the hosts in `skip`.

    While the project's fetching is paused, only cancelled URLs and those that a client waits for are leased.
    """
    request = {"project": project_id, "max_urls": max_urls, "skip": list(skip), **limits._asdict()}
    return queues.decode_chunks(ledger, ledger.run("claim_urls", request))
