"""The API's messages about clusters and stories."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta

from classmark.messages.base import Label, Number, ProjectName, Reply, Request
from classmark.messages.documents import Added
from classmark.messages.jobs import Theme
from classmark.messages.trainings import Training


class Cluster(Reply, frozen=True):
    """A cluster or a story, with the terms and documents that mark it."""

    id: int
    name: str
    terms: list[str]
    size: int
    typical: Annotated[list[str], Meta(description="Document ids.")]
    named: Annotated[bool, Meta(description="Whether a person gave the name.")] = False
    recent: Annotated[int, Meta(description="For a story, its articles of the last hour.")] = 0
    today: Annotated[int, Meta(description="For a story, its articles of the last 24 hours.")] = 0
    first: Annotated[datetime | None, Meta(description="The date of a story's earliest article.")] = None
    last: Annotated[datetime | None, Meta(description="The date of its latest one.")] = None
    section: Annotated[str | None, Meta(description="The top-level category of most of its articles.")] = None
    merged: Annotated[list[int], Meta(description="The ids of stories that have become part of it.")] = []
    theme: Annotated[Theme | None, Meta(description="For a cluster, the theme that it lies in.")] = None


class ThemeSummary(Reply, frozen=True):
    """A broad theme, with the terms that mark it and the ids of the clusters inside it."""

    id: int
    name: str
    terms: list[str]
    size: int
    clusters: list[int]


class StoryQuery(Request, frozen=True):
    """Which stories to list."""

    since: (
        Annotated[
            str, Meta(description="ISO 8601. Lists all with an article dated since then, closed ones too.")
        ]
        | None
    ) = None
    limit: Annotated[Number | None, Meta(description="Without `since`, it is 500 by default.")] = None


class Merging(Request, frozen=True):
    """The stories that a person merges."""

    ids: Annotated[list[Number], Meta(min_length=2, max_length=100)]


class Clusters(Reply, frozen=True):
    """A project's clusters, how they changed from the version before, and other numbers that would suit."""

    clusters: list[Cluster]
    changes: Any = None
    groupings: Any = None
    advice: str | None = None
    themes: Annotated[list[ThemeSummary], Meta(description="The largest first.")] = []
    total: Annotated[int | None, Meta(description="For stories, how many there are without `limit`.")] = None


class Naming(Request, frozen=True):
    """The name that a person gives a cluster."""

    name: Annotated[Label | None, Meta(description="Null brings back the name that was found for it.")]


class Conversion(Request, frozen=True):
    """Start a categories project from clusters."""

    project: ProjectName
    categories: Annotated[
        dict[Label, list[int]] | None,
        Meta(description="Each category's cluster ids. Left out: the named clusters, merged by name."),
    ] = None


class Converted(Reply, frozen=True):
    """The new categories project, its documents and its first training."""

    project: str
    added: Added
    training: Training
