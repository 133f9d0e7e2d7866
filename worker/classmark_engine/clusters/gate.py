"""The gate for clusters: decides without labels whether a new version may replace the serving one."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.clusters.groups import NO_GROUP, Groups, renumber
from classmark_engine.clusters.identity import trained_members
from classmark_engine.clusters.kmeans import group_sums
from classmark_engine.clusters.lsa import fit_tfidf
from classmark_engine.contract import ClusterReport, Trained
from classmark_engine.page import Content
from classmark_engine.text.fields import content_hashes

_MIN_DOCUMENTS, _MAX_DOCUMENTS = 50, 5000
_MIN_SEPARATION_KEPT = 0.6  # low enough to let a new subject force two of five clusters to merge


def find_regression(serving: Trained, candidate: Trained, documents: Sequence[Content]) -> str | None:
    """Return the reason to reject the candidate, or None if it may serve.

    A flood of junk forms tight clusters, so only documents that both versions were trained on count. They are
    compared by their TF-IDF vectors, which favours neither version's space.
    """
    hashes, rows = np.unique(content_hashes(documents), return_index=True)
    before, after = trained_members(serving, hashes), trained_members(candidate, hashes)
    known = np.flatnonzero((before != NO_GROUP) & (after != NO_GROUP))[:_MAX_DOCUMENTS]
    if len(known) < _MIN_DOCUMENTS:
        return None
    matrix = fit_tfidf([documents[row] for row in rows[known]]).matrix
    before, after = before[known], after[known]
    old, new = _separation(matrix, before), _separation(matrix, after)
    if candidate.validation["count"] != serving.validation["count"]:
        # The `clusters` setting changed. Fewer clusters separate less well, which is no regression,
        # so the versions are also compared at the same number of clusters.
        count = min(len(version.report["clusters"]) for version in (serving, candidate))
        old = min(old, _separation(matrix, _merge_down(serving, before, count)))
        new = max(new, _separation(matrix, _merge_down(candidate, after, count)))
    if old <= 0 or new >= _MIN_SEPARATION_KEPT * old:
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
    """Return how much more similar a document is to the rest of its group than to all other documents."""
    return _mean_similarity(matrix, renumber(groups)) - _mean_similarity(matrix, np.zeros_like(groups))


def _mean_similarity(matrix: csr_array, groups: Groups) -> float:
    """Return the mean cosine of a document with the sum of the others in its group."""
    sums = group_sums(matrix, groups)
    own, whole = matrix.power(2).sum(axis=1), sums.power(2).sum(axis=1)[groups]
    products = (matrix @ sums.T).toarray()[np.arange(len(groups)), groups]
    return float(np.mean((products - own) / np.sqrt(np.maximum(whole - 2 * products + own, 1e-3))))
