"""From topics to documents: the related ones, the groups that they fall in, and recommendations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from classmark_engine.arrays import Floats, top_positive
from classmark_engine.contract import EngineError

_LISTED = 10


def related(ids: Sequence[str], scores: Floats) -> list[str]:
    return [ids[row] for row in top_positive(scores, _LISTED)]


def group_shares(groups: Sequence[Sequence[str]], mixes: Floats) -> list[dict[str, float]]:
    """For each topic, how much of each group is about it, the most first."""
    binarizer = MultiLabelBinarizer(sparse_output=True)
    members = binarizer.fit_transform(groups)
    sums = members.T @ mixes
    names = binarizer.classes_.tolist()
    return [
        {names[group]: round(float(shares[group]), 4) for group in np.argsort(-shares, kind="stable")}
        for shares in (sums / sums.sum(axis=1, keepdims=True).clip(1e-12)).T
    ]


def places(ids: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    found = {id_: place for place, id_ in enumerate(ids)}
    if missing := [id_ for id_ in wanted if id_ not in found]:
        raise EngineError(f"`like` names {missing[0]!r}, which is not among the documents analysed.")
    return {id_: found[id_] for id_ in wanted}


def recommended(ids: Sequence[str], mixes: Floats, rows: csr_array, place: int) -> list[dict[str, Any]]:
    """By the cosine of their topic mixes. Many documents have a single topic, so their words break ties."""
    mixes = normalize(mixes)
    scores = (mixes @ mixes[place]).astype(np.float64).round(2)
    scores[place] = 0
    order = np.lexsort((-(rows @ rows[[place]].toarray()[0]), -scores))[:_LISTED]
    return [{"id": ids[row], "score": float(scores[row])} for row in order if scores[row] > 0]
