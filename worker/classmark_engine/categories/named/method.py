"""What a categorizing method offers. Validation, calibration, doubt and storage are not its concern."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from classmark_engine.arrays import Flags, Floats
from classmark_engine.contract import Arrays, Term
from classmark_engine.page import Content

Rows = Any
"""A sparse or dense array with one row a document."""


class Lesson(NamedTuple):
    rows: Rows
    truth: Flags  # document by category; there are two at least, each with examples for and against
    weights: Floats  # by document, higher in small categories, and 1 on average
    multi_label: bool


class Predictor(Protocol):
    libraries: tuple[str, ...]  # see `Trained.libraries`

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        """Document by category, on any scale that rises with the fit. `like` is as in `Features`."""

    def explain(self, document: Content, category: int) -> list[Term]: ...


class Method(Protocol):
    features: tuple[str, ...]  # for a project that names none
    most_documents: int  # it learns from a sample of any more

    def read(
        self, documents: Sequence[Content], features: Sequence[str], stop_words: Sequence[str], truth: Flags
    ) -> tuple[Arrays, Rows]:
        """A vectorizer to store, and the documents as it reads them."""

    def fit(self, vectorizer: Arrays, lesson: Lesson) -> Arrays: ...

    def load(self, vectorizer: Arrays, model: Arrays) -> Predictor: ...
