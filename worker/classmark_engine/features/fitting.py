"""Fits the views that `features` names, and sets them side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from classmark_engine import lookup
from classmark_engine.contract import Arrays
from classmark_engine.features.choices import Choices
from classmark_engine.features.weightings import Truth
from classmark_engine.fields import body
from classmark_engine.page import Content

_VIEWS = "features.views"

Matrix = Any  # float32: an ndarray if every view is dense, otherwise a csr_array


class Features:
    def __init__(self, stored: Arrays) -> None:
        self.stored = stored
        self.views = {name: lookup.find(_VIEWS, name).View(its) for name, its in stored["views"].items()}

    def transform(self, documents: Sequence[Content]) -> Matrix:
        texts = list(map(body, documents))
        return _joined([view.transform(texts) for view in self.views.values()], self.stored["scales"])

    def terms(self, document: Content) -> dict[int, str]:
        """The columns that stand for the document's terms, with its own spelling of each."""
        found, first = {}, 0
        for view, width in zip(self.views.values(), self.stored["widths"], strict=True):
            if hasattr(view, "terms"):
                found |= {first + column: term for column, term in view.terms(body(document)).items()}
            first += width
        return found


def fit_features(
    documents: Sequence[Content],
    names: Sequence[str],
    *,
    stop_words: Sequence[str] = (),
    truth: Truth | None = None,
) -> tuple[Features, Matrix]:
    texts, choices = list(map(body, documents)), Choices(names, stop_words, truth)
    chosen = [name for name in lookup.names(_VIEWS) if name in names] or ["words"]
    features = Features({"views": {name: lookup.find(_VIEWS, name).fit(texts, choices) for name in chosen}})
    blocks = [view.transform(texts) for view in features.views.values()]
    scales = (
        [1.0]
        if len(blocks) == 1 and "counts" in names
        else [1 / _size(b) / len(blocks) ** 0.5 for b in blocks]
    )
    features.stored |= {"scales": scales, "widths": [block.shape[1] for block in blocks]}
    return features, _joined(blocks, scales)


def _size(block: Matrix) -> float:
    return float(np.linalg.norm(block.data if issparse(block) else block) / block.shape[0] ** 0.5) or 1.0


def _joined(blocks: list[Matrix], scales: list[float]) -> Matrix:
    for block, scale in zip(blocks, scales, strict=True):
        block *= np.float32(scale)
    if len(blocks) == 1:
        return blocks[0]
    return hstack(list(map(csr_array, blocks)), "csr") if any(map(issparse, blocks)) else np.hstack(blocks)
