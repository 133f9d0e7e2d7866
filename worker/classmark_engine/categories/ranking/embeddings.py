"""Finds the documents and names whose embeddings lie nearest to a document's."""

from typing import NamedTuple, Self

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.ranking.index import NO_ITEM, Matches, keep_best
from classmark_engine.categories.ranking.stored import Items, StoredEmbeddings
from classmark_engine.compiled import compiled_with_folder

MAX_DOCUMENTS = 40_000
"""How many training documents are compared with each new one. The centroids stand for all of them."""

_NEIGHBOURS, _NAMES = 30, 24


class EmbeddingSpace(NamedTuple):
    """The embeddings of some training documents, and of each category's name and centroid."""

    rows: Items
    documents: Floats
    names: Floats
    centroids: Floats

    @classmethod
    def load(cls, stored: StoredEmbeddings) -> Self:
        """Open stored embeddings."""
        tables = stored["documents"], stored["names"], stored["centroids"]
        return cls(stored["rows"], *(table.astype(np.float32) for table in tables))

    def store(self, encoder: str) -> StoredEmbeddings:
        """Return the embeddings as they are stored, with the fingerprint of their encoder."""
        return StoredEmbeddings(
            encoder=encoder,
            rows=self.rows,
            documents=self.documents.astype(np.float16),
            names=self.names.astype(np.float16),
            centroids=self.centroids.astype(np.float16),
        )

    def keeping(self, documents: Flags, centroids: Floats) -> Self:
        """Return a copy that has only the training documents in the mask `documents`, and `centroids`."""
        kept = documents[self.rows]
        return self._replace(rows=self.rows[kept], documents=self.documents[kept], centroids=centroids)

    def nearest_documents(self, embeddings: Floats) -> Matches:
        """Return the nearest training documents."""
        items, scores = _nearest(embeddings, self.documents, _NEIGHBOURS)
        return Matches(np.append(self.rows, np.int32(NO_ITEM))[items], scores)

    def nearest_names(self, embeddings: Floats) -> Matches:
        """Return the categories with the nearest names."""
        return _nearest(embeddings, self.names, _NAMES)

    def similarities(self, embeddings: Floats, shortlists: Items) -> list[Floats]:
        """Return the cosines with each shortlisted category's name, and with its centroid."""
        return [np.matvec(table[shortlists], embeddings) for table in (self.names, self.centroids)]


def _nearest(embeddings: Floats, table: Floats, count: int) -> Matches:
    found = Matches.none(len(embeddings), count)
    _select(embeddings @ table.T, *found)
    return found


@compiled_with_folder
def _select(cosines: Floats, found: Items, scores: Floats) -> None:
    for row in range(len(cosines)):
        keep_best(np.arange(cosines.shape[1], dtype=np.uint32), cosines[row], found[row], scores[row])
