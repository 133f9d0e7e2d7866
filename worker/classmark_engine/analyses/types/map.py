"""Documents in two dimensions, by t-SNE, with those that are alike close together."""

from typing import Any

import numpy as np
from sklearn.manifold import TSNE

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.placing import Placing
from classmark_engine.clusters.space import Floats

_MOST_POINTS = 5000
_PERPLEXITY = 30
_ROUNDS = 500


def run(corpus: Corpus, *, count: int = 1500) -> dict[str, Any]:
    placing = Placing(corpus)
    rows, notes = placing.sample(min(count, _MOST_POINTS))
    places = _flatten(placing.vectors(rows)).astype(float).round(4).tolist()
    points = [
        {"id": corpus.ids[row], "title": placing.title(row), "group": placing.group(row), "x": x, "y": y}
        for row, (x, y) in zip(rows, places, strict=True)
    ]
    return {"points": points, "notes": notes}


def _flatten(vectors: Floats) -> Floats:
    """Into the middle of the unit square, with both axes on one scale."""
    if np.allclose(vectors, vectors[0], atol=1e-4):  # t-SNE would divide by their spread
        return np.full((len(vectors), 2), 0.5, np.float32)
    perplexity = min(_PERPLEXITY, len(vectors) / 4)
    flat = TSNE(perplexity=perplexity, max_iter=_ROUNDS, random_state=0).fit_transform(vectors)
    middle = (flat.min(axis=0) + flat.max(axis=0)) / 2
    return np.asarray((flat - middle) / np.ptp(flat, axis=0).max() + 0.5).clip(0, 1)
