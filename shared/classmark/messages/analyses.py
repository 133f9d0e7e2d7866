"""The options and results of analyses, and the list of methods. An option left out takes its default."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from classmark.errors import Invalid
from classmark.messages import catalogue
from classmark.messages.analysis_choices import Counting, Leaves, Linkage, Measure, Type
from classmark.messages.base import Label, Name, Names, Reply, Request, sorted_names

Status = Literal["queued", "running", "done", "failed"]
ExchangeFile = Literal["models", "ifs", "vocab", "docs"]
Listed = Annotated[int, Meta(ge=1, le=200, description="How many to list.")]
Group = Annotated[str, Meta(max_length=1000)]


class _Options(Request, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    collected: (
        Annotated[bool, Meta(description="Also read collected documents. Off by default for categories.")]
        | None
    ) = None

    def check(self) -> None:
        """Raise Invalid for options that have the right types but cannot be used."""


class Compare(_Options, frozen=True, tag="compare"):
    """Compare methods and features on the same folds."""

    methods: Annotated[list[Name], Meta(min_length=1, max_length=30)] | None = None
    features: Annotated[list[Name | Names], Meta(max_length=10)] | None = None
    folds: Annotated[int, Meta(ge=2, le=10)] | None = None
    count: Annotated[int, Meta(ge=4, le=100_000, description="The most documents to use.")] | None = None

    def check(self) -> None:
        for method in set(self.methods or ()) - {"default"}:
            catalogue.check("invalid_request", "categories", method)
        for names in self.features or ():
            catalogue.check("invalid_request", "categories", None, sorted_names(names))


class Terms(_Options, frozen=True, tag="terms"):
    """The words and phrases that mark each category or cluster."""

    measure: Measure | None = None
    count: Listed | None = None
    stems: bool | None = None


class Words(_Options, frozen=True, tag="words"):
    """Frequencies, two groups against each other, correlations, word pairs and text measures."""

    count: Listed | None = None
    between: Annotated[list[Group], Meta(min_length=2, max_length=2)] | None = None
    word: Label | None = None


class Topics(_Options, frozen=True, tag="topics"):
    """Topics, each with its words and documents."""

    method: Name | None = None
    count: Listed | None = None
    words: Listed | None = None
    probabilities: Counting | None = None
    least: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    relevance: Annotated[float, Meta(ge=0, le=1)] | None = None
    against: Counting | None = None
    like: Annotated[list[Annotated[str, Meta(max_length=2000)]], Meta(max_length=100)] | None = None
    files: dict[ExchangeFile, str] | None = None
    export: bool | None = None

    def check(self) -> None:
        catalogue.check("invalid_request", "topics", self.method)
        if self.method and "models" in (self.files or {}):
            raise Invalid("invalid_request", "A `models` file brings its own topics, so leave `method` out.")


class Tree(_Options, frozen=True, tag="tree"):
    """A dendrogram of the groups or the documents."""

    of: Leaves | None = None
    linkage: Linkage | None = None
    count: Annotated[int, Meta(ge=2, le=2000, description="The most leaves.")] | None = None


class Map(_Options, frozen=True, tag="map"):
    """The documents in two dimensions."""

    count: Annotated[int, Meta(ge=2, le=5000, description="The most documents.")] | None = None


Options = Compare | Terms | Words | Topics | Tree | Map


class Analysis(Reply, frozen=True):
    """An analysis, with its result once it is done."""

    id: str
    project: str
    type: Type
    options: dict[str, Any]
    status: Status
    created: datetime
    seconds: float | None
    documents: Annotated[int | None, Meta(description="How many it read.")]
    reason: str | None
    result: Annotated[dict[str, Any] | None, Meta(description="Null in a list.")] = None


class Analyses(Reply, frozen=True):
    """A project's analyses, newest first."""

    analyses: list[Analysis]


class Method(Reply, frozen=True):
    """A method or feature, and whether the extra that it needs is installed."""

    name: str
    summary: str
    extra: str | None
    installed: bool


class Methods(Reply, frozen=True):
    """Every method and feature, by what it is used for."""

    methods: Annotated[dict[str, list[Method]], Meta(description="For categories, clusters and topics.")]
    features: Annotated[dict[str, list[Method]], Meta(description="Views, weightings and options.")]


def available_methods() -> Methods:
    """Return the catalogue of methods and features, marking those that this machine has installed."""

    def described(entries: dict[str, catalogue.Entry]) -> list[Method]:
        return [
            Method(name=name, summary=entry.summary, extra=entry.extra, installed=catalogue.installed(entry))
            for name, entry in entries.items()
        ]

    return Methods(
        methods={kind: described(entries) for kind, entries in catalogue.METHODS.items()},
        features={role: described(entries) for role, entries in catalogue.FEATURES.items()},
    )
