"""Serves a stored cluster model."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from classmark_engine.clusters.space import Floats, Placed, Space, StoredSpace
from classmark_engine.contract import Answer, Arrays
from classmark_engine.page import Content
from classmark_engine.tokenizer import batches


class Model(TypedDict):
    ids: list[int]
    names: list[str]
    centres: Floats
    least_fit: float  # below it, a document is unlike those of the training


class Nearest(NamedTuple):
    groups: NDArray[np.intp]  # rows of the centres
    scores: Floats  # cosines in the space
    fits: Floats  # the same, less what the space fails to capture of the document


def nearest(placed: Placed, centres: Floats) -> Nearest:
    # A matrix product would round differently with the size of the batch.
    cosines = np.vecdot(placed.vectors[:, None], centres)
    scores = cosines.max(axis=1)
    return Nearest(cosines.argmax(axis=1), scores, scores * placed.captured)


class ClusterScorer:
    def __init__(self, vectorizer: Arrays, model: Arrays) -> None:
        self._space = Space(cast(StoredSpace, vectorizer))
        self._model = cast(Model, model)
        self._centres = np.array(self._model["centres"])

    def assign(
        self, documents: Sequence[Content], *, precision: float | None = None, explain: bool = False
    ) -> list[Answer]:
        """`precision` has no meaning without labels, and changes nothing."""
        return [answer for _, batch in batches(documents) for answer in self._answers(batch, explain)]

    def _answers(self, documents: Sequence[Content], explain: bool) -> list[Answer]:
        ids, names = self._model["ids"], self._model["names"]
        placed = self._space.place(documents)
        groups, scores, fits = nearest(placed, self._centres)
        columns = (fits > self._model["least_fit"], groups, scores.astype(float).round(4), placed.novelty)
        answers = [
            Answer(sure, cluster={"id": ids[group], "name": names[group], "score": score}, novelty=novelty)
            for sure, group, score, novelty in zip(*(column.tolist() for column in columns), strict=True)
        ]
        if explain:
            for answer, document, group in zip(answers, documents, groups, strict=True):
                answer.explanation = self._space.explain(document, self._centres[group])
        return answers
