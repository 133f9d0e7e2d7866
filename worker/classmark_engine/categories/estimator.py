"""The category model as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from classmark_engine.arrays import Floats
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import EngineError, TrainingConfig
from classmark_engine.page import Content, Page
from classmark_engine.text.tokenizer import batches


class Categorizer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A text classifier: the model that the service trains, with no Redis and no database.

    Parameters
    ----------
    profile : {"fast", "accurate"}, default="fast"
        `fast` reads words and runs of characters. `accurate` also asks a sentence encoder about doubtful
        documents, and downloads it on first use.
    method : str, default=None
        A named method, such as "naive-bayes" or "random-forest", in place of the default linear model.
    features : str or sequence of str, default=()
        Named features, such as "word-ngrams" or "lsa". Given without a `method`, they feed "svm".
    encoder : str, default="auto"
        The `accurate` profile's encoder: "english", "multilingual", a sentence-transformers model's name or
        absolute folder, or "auto" to choose by the documents' languages.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns. For a 0/1 matrix, its column numbers.
    multi_label_ : bool
        Whether `y` was a 0/1 matrix.
    metrics_ : dict
        Cross-validated `accuracy`, `macro_f1` and `calibration_error`, and `micro_f1` for a 0/1 matrix.
        It is empty when there were too few documents to measure.
    report_ : dict
        The rest of the model's card.
    scorer_ : CategoryScorer
        Its `assign` gives the service's full answers, which can be unsure and can have explanations.

    Examples
    --------
    >>> texts = ["rain and wind all day", "sun after the rain", "pasta with cheese", "bread and cheese"]
    >>> model = Categorizer().fit(texts, ["weather", "weather", "food", "food"])
    >>> model.predict(["more rain", "cheese on toast"]).tolist()
    ['weather', 'food']
    >>> [answer.labels for answer in model.scorer_.assign(["pasta and cheese", "zxqv"])]
    [['food'], []]

    With a 0/1 matrix, a document can have several labels:

    >>> model = Categorizer().fit([*texts, "cheese in the rain"], [[1, 0], [1, 0], [0, 1], [0, 1], [1, 1]])
    >>> model.predict(["rain and wind", "cheese in the rain"]).tolist()
    [[1, 0], [1, 1]]
    """

    def __init__(
        self,
        profile: str = "fast",
        method: str | None = None,
        features: str | Sequence[str] = (),
        encoder: str = "auto",
    ) -> None:
        self.profile = profile
        self.method = method
        self.features = features
        self.encoder = encoder

    def fit(self, X: Iterable[Content], y: Any) -> Self:
        """Train the model, with cross-validation and calibration.

        Parameters
        ----------
        X : iterable of str or Page, or a table with one column of them
            The documents.
        y : array-like of shape (documents,), or a dense or sparse 0/1 matrix of shape (documents, labels)
            One label for each document, or at least one 1 in each row.

        Raises
        ------
        ValueError
            If `X` is not documents, or `y` is not labels of at least two categories.
        """
        documents = _documents(X)
        y = y.toarray() if issparse(y) else y
        kind = type_of_target(y, input_name="y")
        if kind not in ("binary", "multiclass", "multilabel-indicator"):
            raise EngineError(
                f"Unknown label type: {kind}. y must have one label a document, or be a 0/1 matrix."
            )
        self.multi_label_ = kind == "multilabel-indicator"
        if self.multi_label_:
            if not np.isin(y, (0, 1)).all():
                raise EngineError("A y with several columns must hold only 0 and 1.")
            self.classes_ = np.arange(np.shape(y)[1])
            labels = [list(map(str, np.flatnonzero(row))) for row in np.asarray(y)]
        else:
            y = column_or_1d(y)
            self.classes_ = np.unique(y)
            labels = [[str(label)] for label in y]
        config = TrainingConfig(
            profile=self.profile,
            encoder=self.encoder,
            method=self.method,
            features=[self.features] if isinstance(self.features, str) else self.features,
            multi_label=self.multi_label_,
        )
        trained = train_categories(documents, labels, config)
        self.scorer_ = CategoryScorer(trained.vectorizer, trained.model)
        self.metrics_, self.report_ = trained.metrics, trained.report
        places = {str(label): place for place, label in enumerate(self.classes_)}
        self._places = [places[category] for category in self.scorer_.categories]
        return self

    def predict(self, X: Iterable[Content]) -> NDArray[Any]:
        """Return each document's best label, sure or not.

        Parameters
        ----------
        X : iterable of str or Page, or a table with one column of them
            The documents.

        Returns
        -------
        ndarray
            One of `classes_` for each document. If `y` was a matrix, a 0/1 matrix of the labels that reach
            their thresholds, in which a row can have none.
        """
        check_is_fitted(self)
        if self.multi_label_:
            return self._table(X, "chosen").astype(int)
        best = [chosen.argmax(axis=1) for chosen in self._by_batch(X, "chosen")]
        return np.asarray(self.classes_[self._places][np.concatenate(best)])

    def predict_proba(self, X: Iterable[Content]) -> Floats:
        """Return calibrated probabilities.

        Parameters
        ----------
        X : iterable of str or Page, or a table with one column of them
            The documents.

        Returns
        -------
        ndarray of shape (documents, labels)
            The columns follow `classes_`. A row sums to 1 unless `y` was a matrix.
        """
        check_is_fitted(self)
        return self._table(X, "probabilities")

    def _table(self, X: Iterable[Content], field: str) -> Floats:
        """Return one field of the predictions, with its columns in the order of `classes_`."""
        values = np.vstack(self._by_batch(X, field))
        table = np.zeros((len(values), len(self.classes_)), np.float32)
        table[:, self._places] = values
        return table

    def _by_batch(self, X: Iterable[Content], field: str) -> list[NDArray[Any]]:
        """Return one field of the predictions, batch by batch."""
        parts = [getattr(self.scorer_.predict(batch)[0], field) for _, batch in batches(_documents(X))]
        return parts or [np.zeros((0, len(self._places)))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def _documents(X: Any) -> list[Content]:
    """Read `X` as a list of documents. Iterating over a table or a mapping would give its column names."""
    if len(getattr(X, "shape", ())) == 2:
        if X.shape[1] != 1:
            raise EngineError(f"X has {X.shape[1]} columns. Pass only the column that holds the texts.")
        X = np.asarray(X).ravel().tolist()
    documents = list(X)
    kinds = set(map(type, documents))
    if isinstance(X, str | Mapping) or not all(issubclass(kind, str | Page) for kind in kinds):
        raise EngineError("X must be a list of texts or Pages, one a document, with none missing.")
    return documents
