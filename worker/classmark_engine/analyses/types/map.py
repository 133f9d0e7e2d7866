"""Documents in two dimensions, by t-SNE, with those that are alike close together."""

from typing import Any

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.document_vectors import Placing
from classmark_engine.analyses.layout import lay_out_documents


def run(corpus: Corpus, *, count: int = 1500) -> dict[str, Any]:
    placing = Placing(corpus)
    rows, notes = placing.sample(count)
    places = lay_out_documents(placing.vectors(rows)).round(4).tolist()
    points = [
        {"id": corpus.ids[row], "title": corpus.title(row), "group": placing.group(row), "x": x, "y": y}
        for row, (x, y) in zip(rows, places, strict=True)
    ]
    return {"points": points, "notes": notes}
