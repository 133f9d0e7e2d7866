"""Raw scores and explanations from a stored model of a named method."""

from collections.abc import Sequence

import numpy as np

from classmark_engine import lookup
from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.linear.blocks import CountedDocuments
from classmark_engine.categories.named.method import Method
from classmark_engine.categories.stored import MethodModel, read_only
from classmark_engine.contract import Arrays, Term
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches


def find_method(name: str) -> Method:
    """Import the method of this name, or raise an error that lists the names or the missing extra."""
    method: Method = lookup.find("categories.methods", name).METHOD
    return method


class MethodPredictor:
    """The `Predictor` of a named method. It puts the method's scores on the default model's scale."""

    def __init__(self, vectorizer: Arrays, model: MethodModel) -> None:
        self._model, method, arrays = model, find_method(model["method"]), model["learnt"]
        self._loaded = method.load(read_only(vectorizer), read_only(arrays)) if arrays else None
        self.libraries = self._loaded.libraries if self._loaded else ()

    def raw_scores(self, counted: CountedDocuments) -> Floats:
        return self.scores(counted.documents)

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        """Return the raw scores of any number of documents."""
        model, categories = self._model, self._model["categories"]
        raw = np.tile(model["constants"], (len(documents), 1))
        if self._loaded:
            for first, batch in batches(documents):
                scores = self._loaded.scores(batch, like)[:, : len(categories)]
                raw[first : first + len(batch), categories] = (scores - model["middle"]) / model["reach"]
        return raw

    def explain(self, documents: Sequence[Content], categories: Indices) -> list[list[Term]]:
        return list(map(self._explain_one, documents, categories.tolist()))

    def _explain_one(self, document: Content, category: int) -> list[Term]:
        places = np.flatnonzero(self._model["categories"] == category)
        return self._loaded.explain(document, int(places[0])) if self._loaded and len(places) else []
