"""The interface of a view, which is one kind of features, such as words, LSA or named entities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

Matrix = Any  # float32, one row for each document: an ndarray, or a csr_array where columns are terms


class BaseView(ABC):
    """A fitted view. It is built from the arrays that its module's `fit` returns."""

    supported_options: ClassVar[frozenset[str]] = frozenset()  # the weightings and options that change it
    weight: ClassVar[float] = 1.0  # the length of its rows, relative to those of other views
    slow: ClassVar[bool] = False  # too slow to run on every variant of a document that is being explained
    libraries: tuple[str, ...] = ()  # the packages whose version can change its features

    @abstractmethod
    def transform(self, texts: Sequence[str]) -> Matrix:
        """Return one row for each text. A text's row does not depend on the other texts."""

    def terms(self, text: str) -> dict[int, str]:
        """Return the text's terms, as it spells them, by column. By default, a view has none."""
        return {}
