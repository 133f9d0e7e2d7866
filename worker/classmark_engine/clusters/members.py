"""Which cluster a trained version put a document in, recalled by its content."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from classmark_engine.clusters.groups import NO_GROUP
from classmark_engine.contract import Trained

Hashes = NDArray[np.uint64]


class Validation(TypedDict):
    members: NDArray[np.intp]  # the cluster id of each document of the training, in order
    hashes: Hashes
    count: int | None  # as it was asked for
    usual_scores: dict[int, float]  # the median in each cluster


def recall(version: Trained, hashes: Hashes) -> NDArray[np.intp]:
    """Each document's cluster id, or `NO_GROUP` if the version was not trained on it."""
    members = dict(zip(*(version.validation[name].tolist() for name in ("hashes", "members")), strict=True))
    return np.array([members.get(one, NO_GROUP) for one in hashes.tolist()], np.intp)
