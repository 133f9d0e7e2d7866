"""Relates topics to documents: their top documents, their shares of each group, and recommendations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from classmark_engine.arrays import Floats, top_positive
from classmark_engine.contract import EngineError

_LISTED = 10


def top_documents(ids: Sequence[str], scores: Floats) -> list[str]:
    """Return the ids of the documents with the highest scores."""
    return [ids[row] for row in top_positive(scores, _LISTED)]


def group_shares(groups: Sequence[Sequence[str]], mixes: Floats) -> list[dict[str, float]]:
    """Return, for each topic, the share of each category or cluster that is about it, largest first."""
    binarizer = MultiLabelBinarizer(sparse_output=True)
    members = binarizer.fit_transform(groups)
    sums = members.T @ mixes
    names = binarizer.classes_.tolist()
    return [
        {names[group]: round(float(shares[group]), 4) for group in np.argsort(-shares, kind="stable")}
        for shares in (sums / sums.sum(axis=1, keepdims=True).clip(1e-12)).T
    ]


def find_rows(ids: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """Return the row of each wanted id, or raise an error for one that is not there."""
    found = {id_: place for place, id_ in enumerate(ids)}
    if missing := [id_ for id_ in wanted if id_ not in found]:
        raise EngineError(f"`like` names {missing[0]!r}, which is not among the documents analysed.")
    return {id_: found[id_] for id_ in wanted}


def recommend(ids: Sequence[str], mixes: Floats, rows: csr_array, place: int) -> list[dict[str, Any]]:
    """Return the documents whose topic proportions are nearest, by cosine, to those of document `place`.

    Many documents have a single topic, so ties are broken by the cosine of their TF-IDF vectors, `rows`.
    """
    mixes = normalize(mixes)
    scores = (mixes @ mixes[place]).astype(np.float64).round(2)
    scores[place] = 0
    order = np.lexsort((-(rows @ rows[[place]].toarray()[0]), -scores))[:_LISTED]
    return [{"id": ids[row], "score": float(scores[row])} for row in order if scores[row] > 0]
