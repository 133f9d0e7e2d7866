"""The interface of a named method. Cross-validation, calibration and storage are done for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from classmark_engine.arrays import Flags, Floats
from classmark_engine.contract import Arrays, Term
from classmark_engine.page import Content

Rows = Any
"""A sparse or dense array with one row a document."""


class TrainingData(NamedTuple):
    """The vectorized documents and the labels that a method is fitted on."""

    rows: Rows
    truth: Flags  # document by category; there are two at least, each with examples for and against
    weights: Floats  # by document, higher in small categories, and 1 on average
    multi_label: bool


class LoadedMethod(Protocol):
    """A method's fitted model, ready to score documents."""

    libraries: tuple[str, ...]  # see `Trained.libraries`

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        """Return a score for each document and category, on any scale.

        If the documents are variants of one document, pass it as `like`: slow features then read only it.
        """

    def explain(self, document: Content, category: int) -> list[Term]:
        """Return the terms of the document that raised the category's score the most."""


class Method(Protocol):
    """A way to vectorize documents and fit a classifier. Each module of `methods` has one, as `METHOD`."""

    features: tuple[str, ...]  # for a project that names none
    max_documents: int  # with more documents, it learns from a sample of this size

    def read(
        self, documents: Sequence[Content], features: Sequence[str], stop_words: Sequence[str], truth: Flags
    ) -> tuple[Arrays, Rows]:
        """Fit a vectorizer, and return its arrays and the vectorized documents."""

    def fit(self, vectorizer: Arrays, data: TrainingData) -> Arrays:
        """Fit the classifier, and return it as plain arrays."""

    def load(self, vectorizer: Arrays, model: Arrays) -> LoadedMethod:
        """Make a model that can score from the arrays that `read` and `fit` returned."""
