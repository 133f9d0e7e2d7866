"""Decides without labels whether a retrained cluster model may replace the serving one."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.clusters.groups import NO_GROUP, Groups, renumber
from classmark_engine.clusters.identity import recall
from classmark_engine.clusters.kmeans import totals
from classmark_engine.clusters.lsa import weigh
from classmark_engine.contract import ClusterReport, Trained
from classmark_engine.page import Content
from classmark_engine.text.fields import hashes_of

_FEWEST, _MOST = 50, 5000  # documents to judge by
_KEPT = 0.6  # making room for one new theme among five costs less than the rest


def judge_clusters(serving: Trained, candidate: Trained, documents: Sequence[Content]) -> str | None:
    """Why the candidate is rejected, if it is.

    A flood of junk would judge itself well, so only documents that both versions were trained on
    count, and they are compared by their words, in neither version's space.
    """
    hashes, rows = np.unique(hashes_of(documents), return_index=True)
    before, after = recall(serving, hashes), recall(candidate, hashes)
    known = np.flatnonzero((before != NO_GROUP) & (after != NO_GROUP))[:_MOST]
    if len(known) < _FEWEST:
        return None
    matrix = weigh([documents[row] for row in rows[known]]).matrix
    before, after = before[known], after[known]
    old, new = _separation(matrix, before), _separation(matrix, after)
    if candidate.validation["count"] != serving.validation["count"]:
        # A person chose another number of clusters, so what that alone costs is no regression.
        count = min(len(version.report["clusters"]) for version in (serving, candidate))
        old = min(old, _separation(matrix, _merge_down(serving, before, count)))
        new = max(new, _separation(matrix, _merge_down(candidate, after, count)))
    if old <= 0 or new >= _KEPT * old:
        return None
    return (
        f"The new clusters tell the earlier documents apart only {max(new, 0) / old:.0%} as well as the "
        "serving ones. Remove any junk that was collected since, or ask for more clusters."
    )


def _merge_down(version: Trained[ClusterReport], members: Groups, count: int) -> Groups:
    """Return the documents' cluster ids after merging the most alike clusters until `count` are left."""
    for merge in version.report["groupings"]["merges"][: len(version.report["clusters"]) - count]:
        members = np.where(members == merge["id"], merge["into"], members)
    return members


def _separation(matrix: csr_array, groups: Groups) -> float:
    """How much more a document resembles the others of its group than it does all others."""
    return _resemblance(matrix, renumber(groups)) - _resemblance(matrix, np.zeros_like(groups))


def _resemblance(matrix: csr_array, groups: Groups) -> float:
    """The mean cosine of a document with the sum of the others in its group."""
    sums = totals(matrix, groups)
    own, whole = matrix.power(2).sum(axis=1), sums.power(2).sum(axis=1)[groups]
    products = (matrix @ sums.T).toarray()[np.arange(len(groups)), groups]
    return float(np.mean((products - own) / np.sqrt(np.maximum(whole - 2 * products + own, 1e-3))))
