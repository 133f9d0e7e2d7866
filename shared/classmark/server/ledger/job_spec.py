"""What travels with a job's documents from the API to the workers."""

from typing import Literal, NamedTuple

import msgspec

from classmark.messages.jobs import DEFAULT_TOP, Extra, Failure
from classmark.messages.projects import Kind, Profile

Lane = Literal["assign", "fetch"]
SEPARATOR = b"\x1e"  # between a chunk's documents; JSON has no unescaped control characters


class Order(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that a worker needs to know of a job, fixed when the job is accepted."""

    project_id: str
    project: str
    model: int | None
    checksum: str | None
    kind: Kind = "categories"
    profile: Profile = "fast"
    precision: float | None = None
    story_window: float = 0
    include: list[Extra] = []
    collect: bool = True
    publish: bool = True
    cluster_names: dict[int, str] = {}
    trial: bool = False  # whether it must leave the stories as they are
    awaited: bool = False  # whether a request is waiting for the results
    quick: bool = False  # whether a text takes microseconds, not milliseconds
    top: int = DEFAULT_TOP


class Fetched(msgspec.Struct, omit_defaults=True):
    """What a fetcher found at a document's URL: a page, or why there is none."""

    html: str = ""
    final_url: str | None = None
    error: Failure | None = None


class Chunk(NamedTuple):
    """Consecutive documents of one job, leased to one worker."""

    entry: str
    job: str
    first: int
    deaths: int  # how often a worker's lease on these documents has run out
    size: int
    documents: list[bytes]
    page: Fetched | None
    order: Order
    accepted: float
    cancelled: bool


class Onward(NamedTuple):
    """In place of a result: the document goes into a lane again."""

    lane: Lane
    page: Fetched | None = None
