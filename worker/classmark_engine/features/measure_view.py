"""The base of the views that describe a text's style in a few numbers."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.contract import Arrays
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.view import BaseView
from classmark_engine.text.sampling import even_sample

_SAMPLE = 1000
_MAX_Z_SCORE = 4  # standard deviations


class MeasureView(BaseView):
    """A view whose columns are the z-scores of the logarithms of a text's measures."""

    weight = 0.2  # every document has every measure, so at full weight they would drown the words

    def __init__(self, stored: Arrays) -> None:
        self._means, self._deviations = stored["means"], stored["deviations"]

    @staticmethod
    @abstractmethod
    def measure(texts: Sequence[str]) -> Floats:
        """Return the raw measures, one row for each text."""

    @classmethod
    def fit(cls, texts: Sequence[str], _: ViewOptions) -> Arrays:
        """Learn each measure's mean and standard deviation from a sample."""
        logs = np.log1p(cls.measure(even_sample(texts, _SAMPLE)))
        return {"means": logs.mean(axis=0), "deviations": logs.std(axis=0).clip(0.01)}

    def transform(self, texts: Sequence[str]) -> Floats:
        scores: Floats = (np.log1p(self.measure(texts)) - self._means) / self._deviations
        return scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
