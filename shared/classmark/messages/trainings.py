"""Trainings, and the model versions that they make."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from classmark.messages.base import Reply, Request

Status = Literal["queued", "running", "promoted", "rejected", "failed", "skipped"]
Trigger = Literal["request", "schedule", "repair"]
UNFINISHED = ("queued", "running")


class Nothing(Request, frozen=True):
    """The body of a request that takes no options."""


class Suspects(Reply, frozen=True):
    """What may have made a rejected version worse: batch ids, document ids and settings, the worst first."""

    batches: list[str]
    documents: list[str]
    settings: Annotated[list[str], Meta(description="The changed settings, if no batch stands out.")] = []


class Training(Reply, frozen=True):
    """One run of training: why it started, how it ended, and the version that it made."""

    id: str
    project: str
    status: Status
    trigger: Trigger
    created: datetime
    seconds: float | None
    model: int | None
    reason: str | None
    documents: dict[str, int]
    metrics: dict[str, float]
    suspects: Suspects | None


class Trainings(Reply, frozen=True):
    """A list of trainings."""

    trainings: list[Training]


class Model(Reply, frozen=True):
    """One version of a project's model."""

    version: int
    serving: bool
    promoted: Annotated[bool, Meta(description="Whether it has ever served.")]
    damaged: bool
    created: datetime
    profile: str
    metrics: dict[str, float]
    imported: Annotated[bool, Meta(description="Whether it came from a model file.")]
    method: Annotated[str | None, Meta(description="Null is the profile's own.")] = None
    features: Annotated[list[str], Meta(description="Empty for the method's own.")] = []
    taken_out: Annotated[
        int, Meta(description="How many documents it learnt from whose batch has since been taken out.")
    ] = 0


class Models(Reply, frozen=True):
    """A list of model versions."""

    models: list[Model]


class ModelCard(Model, frozen=True, kw_only=True):
    """A model version with its full report."""

    report: dict[str, Any]
