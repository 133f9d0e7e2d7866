"""The documents that an analysis is run on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from classmark_engine.page import Content
from classmark_engine.text.fields import body

_MAX_CHARACTERS = 250_000_000  # of all the texts; counting terms takes about four bytes a character
_TITLE = 80  # characters


@dataclass(frozen=True)
class Corpus:
    """A project's documents. The first three fields have one item for each document."""

    ids: Sequence[str]
    documents: Sequence[Content]
    groups: Sequence[Sequence[str]]  # its categories, or its cluster's name; empty if it has neither
    stop_words: Sequence[str] = ()  # the project's own

    def members(self) -> dict[str, list[int]]:
        """Return the indices of each group's documents, by group name, with the largest group first."""
        found = defaultdict(list)
        for row, groups in enumerate(self.groups):
            for group in groups:
                found[group].append(row)
        return dict(sorted(found.items(), key=lambda item: (-len(item[1]), item[0])))

    def texts(self) -> tuple[list[str], list[str]]:
        """Return the texts, and a note if they were cut short to fit in memory.

        They are cut and not sampled, since a sample would lose the small groups.
        """
        if sum(len(body(document)) for document in self.documents) <= _MAX_CHARACTERS:
            return list(map(body, self.documents)), []
        opening = _MAX_CHARACTERS // len(self.documents)
        note = f"Words were counted in the first {opening:,} characters of each document."
        return [body(document)[:opening] for document in self.documents], [note]

    def title(self, row: int) -> str:
        """Return a document's first line, which for a page is its title, or else its id."""
        line = body(self.documents[row]).strip().partition("\n")[0][:_TITLE].rstrip()
        return line.encode(errors="replace").decode() or self.ids[row]
