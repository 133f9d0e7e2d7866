"""The `map` analysis: documents in two dimensions, by t-SNE, with similar ones close together."""

from typing import Any

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.document_vectors import CorpusSpace
from classmark_engine.analyses.layout import lay_out_documents


def run(corpus: Corpus, *, count: int = 1500) -> dict[str, Any]:
    """Return a point for each document of a sample of `count`."""
    space = CorpusSpace(corpus)
    rows, notes = space.sample(count)
    places = lay_out_documents(space.vectors(rows)).round(4).tolist()
    points = [
        {"id": corpus.ids[row], "title": corpus.title(row), "group": space.group(row), "x": x, "y": y}
        for row, (x, y) in zip(rows, places, strict=True)
    ]
    return {"points": points, "notes": notes}
