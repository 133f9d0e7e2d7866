"""Raw scores and explanations from a stored model of a named method."""

from collections.abc import Sequence

import numpy as np

from classmark_engine import lookup
from classmark_engine.arrays import Floats
from classmark_engine.categories.named.method import Method
from classmark_engine.categories.stored import NamedModel, read_only
from classmark_engine.contract import Arrays, Term
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches


def find_method(name: str) -> Method:
    method: Method = lookup.find("categories.methods", name).METHOD
    return method


class NamedReader:
    def __init__(self, vectorizer: Arrays, model: NamedModel) -> None:
        self._model, method, learnt = model, find_method(model["method"]), model["learnt"]
        self._predictor = method.load(read_only(vectorizer), read_only(learnt)) if learnt else None
        self.libraries = self._predictor.libraries if self._predictor else ()

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        model, categories = self._model, self._model["categories"]
        raw = np.tile(model["constants"], (len(documents), 1))
        if self._predictor:
            for first, batch in batches(documents):
                found = self._predictor.scores(batch, like)[:, : len(categories)]
                raw[first : first + len(batch), categories] = (found - model["middle"]) / model["reach"]
        return raw

    def explain(self, document: Content, category: int) -> list[Term]:
        places = np.flatnonzero(self._model["categories"] == category)
        return self._predictor.explain(document, int(places[0])) if self._predictor and len(places) else []
