"""The category model as a scikit-learn estimator."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from classmark_engine.arrays import Floats
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import EngineError
from classmark_engine.page import Content, Page
from classmark_engine.text.tokenizer import batches


class Categorizer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The model that the service trains, over texts or `Page`s.

    `y` has one label a document, or is a 0/1 matrix for several. After `fit`, `metrics_` and `report_`
    hold the card, and `scorer_.assign` gives the service's full answers, with doubt and explanations.
    """

    def __init__(
        self, profile: str = "fast", method: str | None = None, features: str | Sequence[str] = ()
    ) -> None:
        self.profile = profile
        self.method = method
        self.features = features

    def fit(self, X: Iterable[Content], y: Any) -> Self:
        self.multi_label_ = type_of_target(y) == "multilabel-indicator"
        if self.multi_label_:
            self.classes_ = np.arange(np.shape(y)[1])
            labels = [list(map(str, np.flatnonzero(row))) for row in np.asarray(y)]
        else:
            y = column_or_1d(y)
            self.classes_ = np.unique(y)
            labels = [[str(label)] for label in y]
        trained = train_categories(
            _documents(X),
            labels,
            profile=self.profile,
            method=self.method,
            features=[self.features] if isinstance(self.features, str) else self.features,
            multi_label=self.multi_label_,
        )
        self.scorer_ = CategoryScorer(trained.vectorizer, trained.model)
        self.metrics_, self.report_ = trained.metrics, trained.report
        places = {str(label): place for place, label in enumerate(self.classes_)}
        self._places = [places[category] for category in self.scorer_.categories]
        return self

    def predict(self, X: Iterable[Content]) -> NDArray[Any]:
        """The best guess, sure or not."""
        check_is_fitted(self)
        if self.multi_label_:
            return self._table(X, "chosen").astype(int)
        best = [found.argmax(axis=1) for found in self._judge(X, "chosen")]
        return np.asarray(self.classes_[self._places][np.concatenate(best)])

    def predict_proba(self, X: Iterable[Content]) -> Floats:
        check_is_fitted(self)
        return self._table(X, "probabilities")

    def _table(self, X: Iterable[Content], part: str) -> Floats:
        """In the order of `classes_`."""
        found = np.vstack(self._judge(X, part))
        table = np.zeros((len(found), len(self.classes_)), np.float32)
        table[:, self._places] = found
        return table

    def _judge(self, X: Iterable[Content], part: str) -> list[NDArray[Any]]:
        """A part of the verdicts, batch by batch."""
        found = [getattr(self.scorer_.judge(batch)[0], part) for _, batch in batches(_documents(X))]
        return found or [np.zeros((0, len(self._places)))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def _documents(X: Iterable[Content]) -> list[Content]:
    documents = list(X)
    if isinstance(X, str) or not all(issubclass(kind, str | Page) for kind in set(map(type, documents))):
        raise EngineError("X must be a list of texts or Pages, one a document.")
    return documents
