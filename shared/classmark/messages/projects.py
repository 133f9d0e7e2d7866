"""Projects and their settings."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from classmark.messages.base import Label, Name, Names, Reply, Request, Seconds, listed

Kind = Literal["categories", "clusters", "stories"]
Profile = Literal["fast", "accurate"]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*$", max_length=2000)]
DAY = 86_400


class Settings(Request, frozen=True, kw_only=True):
    """A project's settings. Durations are in seconds."""

    kind: Kind = "categories"
    profile: Profile = "fast"
    method: Name | None = None
    features: Name | Names | None = None
    stop_words: Annotated[list[Label], Meta(max_length=10_000)] = []
    categories: Annotated[dict[Label, str], Meta(max_length=10_000)] | None = None
    multi_label: bool | None = None
    precision: Annotated[float, Meta(gt=0, le=1)] | None = None
    clusters: Annotated[int, Meta(ge=2, le=1000)] | None = None
    story_window: Seconds = 3 * DAY
    retrain_every: Seconds | None = 3600
    keep_models: Annotated[int, Meta(ge=1, le=1000)] = 10
    collect: bool = True
    keep_documents: Seconds = 30 * DAY
    keep_results: Seconds = 7 * DAY
    feeds: Annotated[list[Url], Meta(max_length=1000)] = []
    feeds_every: Seconds = 900
    feeds_full_text: bool = False
    webhook: Url | None = None

    @property
    def feature_names(self) -> list[str]:
        return listed(self.features)


class DocumentCounts(Reply, frozen=True):
    labelled: int
    unlabelled: int
    pending: int
    failed: int


class FeedState(Reply, frozen=True):
    url: str
    polled: datetime | None
    failures: int
    error: str | None


class Project(Settings, frozen=True, kw_only=True, forbid_unknown_fields=False):
    name: str
    model: int | None
    held: Annotated[bool, Meta(description="After a rollback the schedule trains nothing.")]
    documents: DocumentCounts
    feed_states: list[FeedState]
    warnings: list[str]


class Projects(Reply, frozen=True):
    projects: list[Project]


class WebhookSecret(Reply, frozen=True):
    secret: str
