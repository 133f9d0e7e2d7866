"""What every kind of model offers to whoever trains, stores and serves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypedDict

import msgspec

from classmark_engine.page import Content

Arrays = dict[str, Any]
"""NumPy arrays and plain Python values only, so that no library upgrade breaks a stored model."""


class EngineError(ValueError):
    """The message tells the user what is wrong and what to do."""


class Score(TypedDict):
    label: str
    score: float


class Term(TypedDict):
    term: str
    weight: float


class Membership(TypedDict):
    id: int
    name: str
    score: float


class Answer(msgspec.Struct, gc=False):
    sure: bool
    labels: list[str] | None = None  # empty unless sure
    scores: list[Score] | None = None
    cluster: Membership | None = None
    duplicate_of: str | None = None
    explanation: list[Term] | None = None
    novelty: float = 0.0  # the share of the document's words that training never saw


class Scorer(Protocol):
    """Built as `Scorer(vectorizer, model)` from a `Trained`'s arrays, which may be read-only."""

    def assign(
        self, documents: Sequence[Content], *, precision: float | None = None, explain: bool = False
    ) -> list[Answer]: ...


@dataclass(frozen=True)
class Trained:
    vectorizer: Arrays
    model: Arrays
    validation: Arrays  # what the gate, the review queue and the next training need; never served
    metrics: dict[str, float]  # the headline figures
    report: dict[str, Any]  # the rest of the card, as JSON values
    libraries: tuple[str, ...] = ()  # the distributions whose formats or ways of reading it depends on
