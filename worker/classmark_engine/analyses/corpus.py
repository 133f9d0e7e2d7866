"""What an analysis looks at."""

from collections.abc import Sequence
from dataclasses import dataclass

from classmark_engine.page import Content


@dataclass(frozen=True)
class Corpus:
    """The first three hold one item a document."""

    ids: Sequence[str]
    documents: Sequence[Content]
    groups: Sequence[Sequence[str]]  # its categories, or its cluster's name; empty if it has neither
    stop_words: Sequence[str] = ()  # the project's own
