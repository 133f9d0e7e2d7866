"""Samples a corpus's documents for a map or a tree, and turns them into vectors."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.arrays import Floats
from classmark_engine.clusters.lsa import fit_space
from classmark_engine.clusters.space import Space
from classmark_engine.contract import EngineError
from classmark_engine.text.fields import content_hashes

_SPACE_SAMPLE = 10_000


class CorpusSpace:
    """A latent semantic analysis (LSA) of a corpus, fitted in the same way as for a clusters model."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._distinct: list[int] = np.unique(content_hashes(corpus.documents), return_index=True)[1].tolist()
        if len(self._distinct) < 2:
            raise EngineError("This analysis compares documents, so it takes two different ones. Add more.")
        sample = [corpus.documents[row] for row in self._distinct[:_SPACE_SAMPLE]]
        self._space = Space(fit_space(sample, None, corpus.stop_words), None)

    def sample(self, count: int) -> tuple[list[int], list[str]]:
        """Return the rows of a stratified sample of distinct documents, and a note if any are left out."""
        strata: dict[str | None, list[int]] = {}
        for row in self._distinct:
            strata.setdefault(self.group(row), []).append(row)
        turns = ((rank / len(own), -len(own), row) for own in strata.values() for rank, row in enumerate(own))
        rows = [row for *_, row in sorted(turns)[:count]]
        note = f"Shows {len(rows):,} of {len(self._corpus.ids):,} documents, from each group in proportion."
        return rows, [f"{note} Copies count once."] if len(rows) < len(self._corpus.ids) else []

    def vectors(self, rows: Sequence[int]) -> Floats:
        """Return these documents' unit vectors."""
        return self._space.project([self._corpus.documents[row] for row in rows]).vectors

    def group(self, row: int) -> str | None:
        """Return a document's first category or its cluster, if it has one."""
        return next(iter(self._corpus.groups[row]), None)
