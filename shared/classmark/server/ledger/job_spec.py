"""The job spec and the chunks of documents that travel from the API to the workers."""

from typing import Literal, NamedTuple

import msgspec

from classmark.messages.jobs import DEFAULT_TOP, Extra, Failure
from classmark.messages.projects import KINDS, Kind, Profile

Queue = Literal["assign", "fetch"]
SEPARATOR = b"\x1e"  # between a chunk's documents; JSON has no unescaped control characters


class JobSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """The job spec: all that a worker needs to know of a job, fixed when the job is accepted.

    It is stored in Redis as JSON, so its fields keep their names and each new one needs a default.
    """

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
    quick: bool = False  # whether scoring a text may take only microseconds, which allows larger claims
    slow: bool = False  # whether a sentence encoder reads each text, which calls for smaller claims
    top: int = DEFAULT_TOP
    rename_revision: int = 0  # the project's count of category renames and their undoing
    encoder: str = "auto"  # the project's `encoder` setting if it tracks stories

    @property
    def tracks_stories(self) -> bool:
        return self.story_window > 0

    @property
    def has_model(self) -> bool:
        return KINDS[self.kind].trains


class FetchedPage(msgspec.Struct, omit_defaults=True):
    """What a fetcher found at a document's URL: a page, or why there is none."""

    html: str = ""
    final_url: str | None = None
    error: Failure | None = None


class Chunk(msgspec.Struct, gc=False):
    """Consecutive documents of one job, leased to one worker or fetcher."""

    entry: str  # its id in the queue's stream
    job: str
    first: int  # the index of its first document in the job
    deaths: int  # how often a lease on these documents has expired, as when their worker died
    size: int  # the bytes that it counts for in the project's memory
    documents: list[bytes]
    page: FetchedPage | None
    spec: JobSpec
    accepted: float  # when the job was accepted, in Unix seconds
    cancelled: bool


class Requeue(NamedTuple):
    """The outcome of a document that gets no result yet, but goes into a queue again."""

    queue: Queue
    page: FetchedPage | None = None
