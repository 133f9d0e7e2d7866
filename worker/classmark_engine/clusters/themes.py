"""Groups clusters into a few broad themes, whose ids last from one version to the next."""

from collections.abc import Callable, Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups, renumber
from classmark_engine.clusters.identity import PreviousClusters, assign_ids
from classmark_engine.clusters.kmeans import group_centres
from classmark_engine.clusters.naming import theme_names
from classmark_engine.clusters.scorer import StoredThemes, ThemeBias
from classmark_engine.clusters.search import ClusterSearch
from classmark_engine.contract import ClusterReport, ThemeSummary, Trained

_THEME_WEIGHT = np.float32(3)  # of a document's cosine with a theme; its cosine with a cluster weighs 1
_FEW_CLUSTERS = 5  # with this many clusters or fewer, each is a theme of its own
_MANY_CLUSTERS = 30  # with fewer, a theme bias gains little and can blur the clusters
_MAX_THEMES = 10
_COUNT_PENALTY = 0.17  # added to the exponent in `penalized_cohesion`, to favour fewer themes
_COUNT_MARGIN = 1.02  # how much better another number of themes must be than the previous one


def find_themes(
    search: ClusterSearch, vectors: Floats, centres: Floats, previous: PreviousClusters, *, use_bias: bool
) -> tuple[Groups, ThemeBias | None]:
    """Cluster the documents broadly, and put each cluster in the theme that holds most of its documents.

    Return each cluster's theme, and a `ThemeBias` if `use_bias` is set and there are at least
    `_MANY_CLUSTERS` clusters, or else None. Short texts need the bias, since they form clusters around single
    words, which cut across themes.
    """
    if len(centres) <= _FEW_CLUSTERS:
        return np.arange(len(centres)), None
    scores = {
        count: score / count**_COUNT_PENALTY * (_COUNT_MARGIN if count == len(previous.sizes) else 1)
        for count, score in search.score_by_count.items()
        if count <= min(_MAX_THEMES, max(len(centres) // 2, _FEW_CLUSTERS))
    }
    broad = search.best(max(scores, key=scores.__getitem__), previous.members)
    votes = np.zeros((len(centres), broad.max() + 1), np.intp)
    np.add.at(votes, ((vectors @ centres.T).argmax(axis=1), broad), 1)
    of_cluster = votes.argmax(axis=1)
    if not use_bias or len(centres) < _MANY_CLUSTERS:
        return of_cluster, None
    weighted = _THEME_WEIGHT * group_centres(vectors, broad)
    return of_cluster, ThemeBias(centres=weighted, of_cluster=of_cluster.tolist())


def previous_themes(version: Trained[ClusterReport] | None, clusters: PreviousClusters) -> PreviousClusters:
    """Return `clusters` with each cluster id replaced by the id of its theme in the previous `version`.

    If there is no such version, or it has no themes, no document gets a theme.
    """
    themes = version.report.get("themes", []) if version else []
    theme_of = {cluster: theme["id"] for theme in themes for cluster in theme["clusters"]}

    def translate(ids: Groups) -> Groups:
        return np.array([theme_of.get(id_, min(id_, NO_GROUP)) for id_ in ids.tolist()], np.intp)

    sizes = {theme["id"]: sum(clusters.sizes[id_] for id_ in theme["clusters"]) for theme in themes}
    return PreviousClusters(translate(clusters.members), translate(clusters.answers), sizes)


def describe_themes(
    of_cluster: Groups,
    groups: Groups,
    cluster_ids: Sequence[int],
    cluster_names: Sequence[str],
    find_terms: Callable[[Groups], list[list[str]]],
    previous: PreviousClusters,
    first_free_id: int,
) -> tuple[StoredThemes, list[ThemeSummary]]:
    """Give the themes their ids and names, and return them as the model and as its card store them.

    `of_cluster` has each cluster's theme, and `groups` each document's cluster. `find_terms` returns the
    distinctive terms of each group, for any grouping of the documents.
    """
    of_cluster = renumber(of_cluster)
    ids, _ = assign_ids(of_cluster[groups], previous, first_free_id)
    terms = find_terms(of_cluster[groups])
    names = theme_names(terms, ids, of_cluster.tolist(), cluster_names)
    summaries = [
        ThemeSummary(
            id=ids[theme],
            name=names[theme],
            terms=terms[theme],
            clusters=[cluster_ids[group] for group in np.flatnonzero(of_cluster == theme).tolist()],
        )
        for theme in range(len(ids))
    ]
    stored = StoredThemes(
        ids=[ids[theme] for theme in of_cluster],
        names=[names[theme] for theme in of_cluster],
        free_id=max(first_free_id, max(ids) + 1),
    )
    return stored, summaries
