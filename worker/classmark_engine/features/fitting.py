"""Fits the views that the `features` setting names, and joins their columns into one matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from classmark_engine import lookup
from classmark_engine.contract import Arrays, EngineError
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.view import BaseView, Matrix
from classmark_engine.features.weightings import LabelMatrix
from classmark_engine.page import Content
from classmark_engine.text.fields import body

_VIEWS = "features.views"


class Features:
    """Fitted views that turn documents into one feature matrix. A model keeps `stored`."""

    def __init__(self, stored: Arrays) -> None:
        self.stored = stored
        self.views = {name: lookup.find(_VIEWS, name).View(part) for name, part in stored["views"].items()}
        self.libraries = tuple(sorted({name for view in self.views.values() for name in view.libraries}))

    def transform(self, documents: Sequence[Content], *, like: Content | None = None) -> Matrix:
        """Return the documents' feature matrix.

        If the documents are all variants of one document, as in an explanation, pass that one as `like`. The
        slow views then read only `like`, and repeat its row for every document.
        """
        texts = list(map(body, documents))
        blocks = [
            view.transform([body(like)])[np.zeros(len(texts), np.intp)]
            if view.slow and like is not None
            else view.transform(texts)
            for view in self.views.values()
        ]
        return _scale_and_join(blocks, self.stored["scales"])

    def terms(self, document: Content) -> dict[int, str]:
        """Return the columns that stand for the document's terms, with its own spelling of each."""
        found: dict[int, str] = {}
        first = 0
        for view, width in zip(self.views.values(), self.stored["widths"], strict=True):
            found |= {first + column: term for column, term in view.terms(body(document)).items()}
            first += width
        return found


def fit_features(
    documents: Sequence[Content],
    names: Sequence[str],
    *,
    stop_words: Sequence[str] = (),
    truth: LabelMatrix | None = None,
) -> tuple[Features, Matrix]:
    """Fit the named views, and return them with the documents' matrix.

    `names` mixes views, a weighting and options. The default view is `words`, and the default weighting is
    `tfidf`. `truth` has the labels (documents by categories), which only the `LABELLED_WEIGHTINGS` need.
    """
    chosen = [name for name in lookup.names(_VIEWS) if name in names] or ["words"]
    modules = {name: lookup.find(_VIEWS, name) for name in chosen}
    if unused := set(names).difference(
        chosen, *(module.View.supported_options for module in modules.values())
    ):
        raise EngineError(
            f"`{min(unused)}` has no effect on {' or '.join(chosen)}. Leave it out, or add `words`."
        )
    texts = list(map(body, documents))
    fitted = {
        name: module.fit(
            texts, ViewOptions(module.View.supported_options.intersection(names), stop_words, truth)
        )
        for name, module in modules.items()
    }
    features = Features({"views": fitted})
    views = list(features.views.values())
    blocks = [view.transform(texts) for view in views]
    whole_numbers = len(views) == 1 and "counts" in names
    scales = [1.0] if whole_numbers else _view_scales(views, blocks)
    features.stored |= {"scales": scales, "widths": [block.shape[1] for block in blocks]}
    return features, _scale_and_join(blocks, scales)


def _view_scales(views: list[BaseView], blocks: list[Matrix]) -> list[float]:
    """Return the factor by which to multiply each view's matrix.

    It makes the typical length of a view's rows proportional to its `weight`, and that of the joined rows 1.
    """
    weights = np.array([view.weight for view in views])
    squares = [
        np.square(part.data if issparse(part) else part).sum(dtype=float) / part.shape[0] for part in blocks
    ]
    return [
        float(weight / (square**0.5 or 1))
        for weight, square in zip(weights / np.linalg.norm(weights), squares, strict=True)
    ]


def _scale_and_join(blocks: list[Matrix], scales: list[float]) -> Matrix:
    for block, scale in zip(blocks, scales, strict=True):
        block *= np.float32(scale)
    if len(blocks) == 1:
        return blocks[0]
    return hstack(list(map(csr_array, blocks)), "csr") if any(map(issparse, blocks)) else np.hstack(blocks)
