"""The API's messages about clusters and stories."""

from typing import Annotated, Any

from msgspec import Meta

from classmark.messages.base import Label, ProjectName, Reply, Request
from classmark.messages.documents import Added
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


class Clusters(Reply, frozen=True):
    """A project's clusters, how they changed from the version before, and other numbers that would suit."""

    clusters: list[Cluster]
    changes: Any = None
    groupings: Any = None
    advice: str | None = None


class Naming(Request, frozen=True):
    """The name that a person gives a cluster."""

    name: Annotated[Label | None, Meta(description="Null brings back the model's own name.")]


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
