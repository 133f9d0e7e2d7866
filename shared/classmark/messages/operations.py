"""Keys, health and activity: what an operator looks at."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from classmark.messages.base import ProjectName, Reply, Request

Scope = Literal["consume", "submit", "teach", "admin"]


class KeyRequest(Request, frozen=True):
    """The access key to make."""

    scope: Annotated[Scope, Meta(description="`consume` makes a Redis user that reads one result stream.")]
    project: Annotated[ProjectName | None, Meta(description="Null reaches every project.")] = None
    name: Annotated[str, Meta(max_length=200)] = ""


class Key(Reply, frozen=True):
    """An access key, without its secret."""

    id: str
    scope: Scope
    project: str | None
    name: str


class NewKey(Key, frozen=True):
    """An access key that was just made, with its secret."""

    secret: Annotated[
        str, Meta(description="Shown once. For `consume`, the password of the Redis user `id`.")
    ]
    redis_port: Annotated[
        int | None, Meta(description="For `consume`, the host's port on which Compose publishes Redis.")
    ] = None


class Keys(Reply, frozen=True):
    """A list of access keys."""

    keys: list[Key]


class Health(Reply, frozen=True):
    """Whether the service answers jobs, and what is wrong with it."""

    ready: bool
    roles: Annotated[dict[str, int], Meta(description="How many of each role are alive.")]
    problems: list[str]


class Backlog(Reply, frozen=True):
    """A project's documents that wait for a worker, and its use of Redis."""

    documents: int
    oldest_seconds: float
    bytes: Annotated[int, Meta(description="What the project holds in Redis.")]
    results: Annotated[int, Meta(description="Results published since the project was made.")]


class ActivityQuery(Request, frozen=True):
    """The periods of activity to list."""

    step: Literal["hour", "day"] = "hour"
    count: Annotated[int, Meta(ge=1, le=720)] = 48
    utc_offset: Annotated[
        int, Meta(ge=-720, le=840, description="Days begin at midnight this many minutes east of UTC.")
    ] = 0
    level: (
        Annotated[int, Meta(ge=1, le=100, description="Sum the mix up to this level; 1 is the top.")] | None
    ) = None
    top: (
        Annotated[int, Meta(ge=1, description="Keep only so many labels in the mix, the commonest overall.")]
        | None
    ) = None


class Period(Reply, frozen=True):
    """The counts of a project's answers in one hour or day."""

    start: datetime
    ok: int
    unsure: int
    errors: int
    mix: Annotated[dict[str, int], Meta(description="Each label given, or the best guess or cluster id.")]
    new_words: Annotated[float, Meta(description="The mean share of words that training never saw.")]
    corrected: Annotated[int, Meta(description="Collected documents that a person labelled.")]
    confirmed: Annotated[int, Meta(description="Those among them that the model had right.")]
    others: Annotated[int, Meta(description="The sum of what `top` has left out of the mix.")] = 0


class Activity(Reply, frozen=True):
    """A project's backlog, its answers over time, and its drift warnings."""

    backlog: Backlog
    periods: list[Period]
    warnings: list[str]
