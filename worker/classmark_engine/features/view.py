"""What every view offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

Matrix = Any  # float32, a row a document: an ndarray, or a csr_array where columns are terms


class BaseView(ABC):
    heeds: ClassVar[frozenset[str]] = frozenset()  # the weightings and options that change it
    weight: ClassVar[float] = 1.0  # its rows' length beside other views
    slow: ClassVar[bool] = False
    libraries: tuple[str, ...] = ()  # whose other versions may read a text differently

    @abstractmethod
    def transform(self, texts: Sequence[str]) -> Matrix:
        """A text's row does not depend on the other texts."""

    def terms(self, text: str) -> dict[int, str]:
        """The columns that stand for the text's terms, with its own spelling of each."""
        return {}
