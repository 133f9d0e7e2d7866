"""Jobs and their results."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from classmark.messages.base import AnyDocument, Number, PageSize, Reply, Request, Wait, matching

Status = Literal["ok", "unsure", "error"]
JobStatus = Literal["queued", "running", "done"]
Extra = Literal["text", "explanation", "similar", "language"]
DEFAULT_TOP = 3
Top = Annotated[int, Meta(ge=1, le=100, description="How many `scores` a result has, besides its labels'.")]
Cursor = Annotated[
    str,
    matching(r"[0-9]{1,15}-[0-9]{1,15}", "a cursor that an earlier answer gave, such as 0-0"),
    Meta(description="A stream entry's id."),
]


class Score(TypedDict):
    """A label's calibrated probability, with the category's id if its scheme gives it one."""

    label: str
    score: float
    id: NotRequired[str]


class Term(TypedDict):
    """A word or phrase of the document, and how much it speaks for the best label."""

    term: str
    weight: float


class Theme(TypedDict):
    """The broad group that a cluster belongs to."""

    id: int
    name: str


class Membership(TypedDict):
    """The cluster or story that a document was put in, and how near it is."""

    id: int
    name: str
    score: float
    theme: NotRequired[Theme]
    merged: NotRequired[list[int]]  # the ids of stories that have become part of this one


class Neighbour(TypedDict):
    """A stored document, and its similarity to the one that was submitted."""

    id: str
    score: float


class Failure(Reply, frozen=True):
    """Why a document has no answer, and whether submitting it again may help."""

    code: str
    message: str
    retryable: bool


class Result(Reply, frozen=True, omit_defaults=True, gc=False):
    """One document's answer."""

    project: str
    job: str
    index: int
    id: str
    time: datetime
    status: Status
    model: int | None
    labels: list[str] | None = None
    scores: list[Score] | None = None
    cluster: Membership | None = None
    duplicate_of: str | None = None
    error: Failure | None = None
    url: str | None = None
    final_url: str | None = None
    title: str | None = None
    metadata: Any = None
    text: str | None = None
    explanation: list[Term] | None = None
    similar: list[Neighbour] | None = None
    rule: Annotated[int | None, Meta(description="The index of the rule that confined the answer.")] = None
    language: Annotated[str | None, Meta(description="ISO 639-1; absent if the text does not tell.")] = None
    reason: Annotated[
        Literal["unfamiliar", "rare_category", "precision", "low_score"] | None,
        Meta(description="With an explanation, why the categories are unsure."),
    ] = None


class JobOptions(Request, frozen=True, kw_only=True):
    """What a job asks for, besides its documents."""

    model: Number | None = None
    include: list[Extra] = []
    top: Top = DEFAULT_TOP
    collect: Annotated[bool, Meta(description="False keeps this job's documents out of the store.")] = True
    publish: Annotated[bool, Meta(description="False keeps its results from consumers and webhooks.")] = True


class JobRequest(JobOptions, frozen=True):
    """A job to submit."""

    documents: list[AnyDocument]


class Job(Reply, frozen=True, omit_defaults=True):
    """A job's state."""

    id: str
    project: str
    status: JobStatus
    total: int
    done: int
    model: int | None
    results: list[Result] | None = None


class ResultRange(Request, frozen=True):
    """Which of a job's results to list."""

    offset: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    limit: PageSize = 1000


class ResultPage(Reply, frozen=True):
    """Some of a job's results, and the offset of the next ones."""

    results: list[Result]
    next: int | None


class StreamQuery(Request, frozen=True):
    """Which results to read from a project's stream."""

    after: Cursor = "0-0"
    latest: Annotated[bool, Meta(description="The newest results; they do not count as delivered.")] = False
    limit: PageSize = 1000
    wait: Wait = 0


class StreamPage(Reply, frozen=True):
    """Results from a project's stream, and the cursor to go on from."""

    results: list[Result]
    next: Cursor


class GroupRead(Request, frozen=True):
    """A consumer group's request: the results that it has handled, and how many more it wants."""

    acknowledge: Annotated[list[Cursor], Meta(max_length=10_000)] = []
    limit: Annotated[int, Meta(ge=0, le=10_000)] = 1000
    wait: Wait = 0


class Delivery(Reply, frozen=True):
    """The results that are delivered to a consumer group."""

    results: list[Result]
    entries: Annotated[list[Cursor], Meta(description="One for each result, to acknowledge it with.")]


class Group(Reply, frozen=True):
    """A consumer group, and how far behind it is."""

    name: str
    pending: Annotated[int, Meta(description="Read, but not acknowledged.")]
    unread: Annotated[int | None, Meta(description="Null when Redis cannot tell.")]

    @property
    def lag(self) -> int:
        """The results that it is known not to have acknowledged."""
        return self.pending + (self.unread or 0)

    @property
    def may_be_behind(self) -> bool:
        return self.lag > 0 or self.unread is None


class Groups(Reply, frozen=True):
    """A project's consumer groups."""

    groups: list[Group]
