"""What an analysis looks at."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from classmark_engine.page import Content
from classmark_engine.text.fields import body

_MOST_CHARACTERS = 250_000_000  # counting their terms takes about four bytes each
_TITLE = 80  # characters


@dataclass(frozen=True)
class Corpus:
    """The first three hold one item a document."""

    ids: Sequence[str]
    documents: Sequence[Content]
    groups: Sequence[Sequence[str]]  # its categories, or its cluster's name; empty if it has neither
    stop_words: Sequence[str] = ()  # the project's own

    def members(self) -> dict[str, list[int]]:
        """Each group's rows, the largest group first."""
        found = defaultdict(list)
        for row, groups in enumerate(self.groups):
            for group in groups:
                found[group].append(row)
        return dict(sorted(found.items(), key=lambda item: (-len(item[1]), item[0])))

    def texts(self) -> tuple[list[str], list[str]]:
        """With a note if they are cut short to fit in memory. A sample would lose the small groups."""
        if sum(len(body(document)) for document in self.documents) <= _MOST_CHARACTERS:
            return list(map(body, self.documents)), []
        opening = _MOST_CHARACTERS // len(self.documents)
        note = f"Words were counted in the first {opening:,} characters of each document."
        return [body(document)[:opening] for document in self.documents], [note]

    def title(self, row: int) -> str:
        """The first line of the text, which for a page is its title."""
        line = body(self.documents[row]).strip().partition("\n")[0][:_TITLE].rstrip()
        return line.encode(errors="replace").decode() or self.ids[row]
