"""Trains a clusters model on documents without labels."""

import functools
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups, largest_first, renumber
from classmark_engine.clusters.identity import (
    UNLIKE_ANY,
    Hashes,
    PreviousClusters,
    Validation,
    assign_ids,
    trained_members,
)
from classmark_engine.clusters.kmeans import group_centres, group_means
from classmark_engine.clusters.lsa import fit_space
from classmark_engine.clusters.merging import Merge, merge_order
from classmark_engine.clusters.naming import cluster_names
from classmark_engine.clusters.scorer import (
    Assignments,
    ClusterScorer,
    StoredClusters,
    ThemeBias,
    assign_to_centres,
)
from classmark_engine.clusters.search import ClusterSearch
from classmark_engine.clusters.space import Projected, Space
from classmark_engine.clusters.themes import describe_themes, find_themes, previous_themes
from classmark_engine.contract import (
    ClusterReport,
    ClusterSummary,
    Dataset,
    EngineError,
    Groupings,
    Trained,
    TrainingConfig,
)
from classmark_engine.encoder.model import choose_encoder
from classmark_engine.page import Content
from classmark_engine.text.distinctive_terms import distinctive_terms
from classmark_engine.text.fields import body, content_hashes
from classmark_engine.text.stop_words import share_of_english
from classmark_engine.text.tokenizer import batches

_SAMPLE = 20_000  # documents that shape the clusters; the rest are only assigned
_NAMING_SAMPLE = 300  # of each cluster
_TYPICAL = 5
_SHORT_TEXT = 500  # characters
# An answer is unsure below this percentile of the training documents' fits, times the margin. The margin
# allows for new documents, which fit less well than those that the space was learnt from.
_FIT_PERCENTILE, _FIT_MARGIN = 5, 0.5


def train_clusters(
    dataset: Dataset, config: TrainingConfig, previous: Trained[ClusterReport] | None = None
) -> Trained[ClusterReport]:
    """Cluster the documents, and name and describe the clusters. Those of `previous` keep their ids."""
    documents, ids, count, stop_words = dataset.documents, dataset.ids, config.clusters, config.stop_words
    hashes = content_hashes(documents)
    distinct, originals = _distinct_rows(hashes, ids)
    rows = distinct[:_SAMPLE]
    _require_enough(len(rows), count)
    sample, rest = [documents[row] for row in rows], [documents[row] for row in distinct[_SAMPLE:]]

    encoder = choose_encoder(config.profile, config.encoder, sample)
    encoder = encoder if encoder and encoder.suits(sample) else None
    stored_space = fit_space(sample, encoder, stop_words)
    projected = Space(stored_space, encoder).project(sample)
    before = _previous_clusters(dataset, rows, previous)
    search = ClusterSearch(projected.vectors, count)
    # If the `clusters` setting has just been removed, use the natural count, or the old number would persist.
    count_was_given = previous is not None and previous.validation["count"] is not None
    found = search.best(count or (search.natural_count if count_was_given else None), before.members)
    rule = None
    libraries: tuple[str, ...] = ()
    if config.method or config.features:
        # Imported late, since the default method needs none of the features.
        from classmark_engine.clusters.named.task import ClusteringTask

        wanted = count or int(found.max()) + 1
        task = ClusteringTask(
            documents=sample,
            vectors=projected.vectors,
            search=search,
            previous_ids=before.members,
            count=wanted,
            count_is_set=bool(count),
            features=config.features,
            stop_words=stop_words,
        )
        rule, found, libraries = task.solve(config.method or "kmeans")
        centres = group_centres(projected.vectors[found != NO_GROUP], found[found != NO_GROUP])
    else:
        centres = group_centres(projected.vectors, found)[largest_first(found)]
    themes_before = previous_themes(previous, before)
    # A `ThemeBias` can empty a cluster, so it is not used if the project sets a count, method or features.
    theme_of, theme_bias = find_themes(
        search, projected.vectors, centres, themes_before, use_bias=not (count or rule)
    )
    groups, scores, fits = _assign_all(projected, centres, found if rule else None, theme_bias)
    used = np.unique(groups)
    centres, theme_of, groups = centres[used], theme_of[used], renumber(groups)

    cluster_ids, changes = assign_ids(groups, before, dataset.first_free_id)
    members = [np.flatnonzero(groups == group) for group in range(len(centres))]
    find_terms = functools.partial(_find_terms, sample, stop_words)
    terms = find_terms(groups)
    names = cluster_names(terms, cluster_ids)
    free_theme_id = previous.model["themes"]["free_id"] if previous and "themes" in previous.model else 1
    stored_themes, themes = describe_themes(
        theme_of, groups, cluster_ids, names, find_terms, themes_before, free_theme_id
    )
    model = StoredClusters(
        ids=cluster_ids,
        names=names,
        centres=centres,
        least_fit=_FIT_MARGIN * max(float(np.percentile(fits, _FIT_PERCENTILE)), 0),
        themes=stored_themes,
    )
    if theme_bias:
        model["theme_bias"] = ThemeBias(centres=theme_bias["centres"], of_cluster=theme_of.tolist())
    if rule:
        model["rule"] = rule
    # The documents beyond the sample are assigned as new ones would be.
    answers = ClusterScorer(dict(stored_space), dict(model)).assign(rest)
    others = [answer.cluster for answer in answers if answer.cluster]
    validation = Validation(
        members=np.array([*np.take(cluster_ids, groups), *(other["id"] for other in others)])[originals],
        hashes=hashes,
        count=count,
        usual_scores={
            id_: float(np.median(scores[own])) for id_, own in zip(cluster_ids, members, strict=True)
        },
    )
    clusters: list[ClusterSummary] = [
        {
            "id": cluster_ids[group],
            "name": model["names"][group],
            "terms": terms[group],
            "size": int(np.sum(validation["members"] == cluster_ids[group])),
            "typical": [ids[row] for row in rows[own[np.argsort(-scores[own])[:_TYPICAL]]]],
        }
        for group, own in enumerate(members)
    ]
    report: ClusterReport = {
        "clusters": clusters,
        "themes": themes,
        "changes": changes,
        "groupings": _groupings(search, merge_order(*group_means(projected.vectors, groups)), cluster_ids),
        "advice": _advice(sample) if config.profile == "fast" else None,
    }
    cohesion = np.append(scores, [other["score"] for other in others])[np.sort(originals)].mean()
    metrics = {"clusters": len(centres), "cohesion": round(float(cohesion), 4)}
    return Trained(
        vectorizer=dict(stored_space),
        model=dict(model),
        validation=dict(validation),
        metrics=metrics,
        report=report,
        libraries=libraries,
    )


def _require_enough(distinct: int, count: int | None) -> None:
    needed = 2 * (count or 2)
    if distinct < needed:
        raise EngineError(
            f"Finding {count or 'any'} clusters takes at least {needed} different documents, and there "
            f"{'is' if distinct == 1 else 'are'} {distinct}. Add more{', or ask for fewer' if count else ''}."
        )


def _distinct_rows(hashes: Hashes, ids: Sequence[str]) -> tuple[Groups, Groups]:
    """Return the index of one document for each distinct text, and each document's position in that list.

    The list is sorted by hash, and of several copies it has the one with the lowest id. So the order of the
    documents changes nothing, and the start of the list is a random sample that changes little between
    trainings.
    """
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.intp)
    distinct, firsts = np.unique(hashes[by_id], return_index=True)
    return by_id[firsts], distinct.searchsorted(hashes)


def _previous_clusters(
    dataset: Dataset, rows: Groups, previous: Trained[ClusterReport] | None
) -> PreviousClusters:
    """Return the previous version's cluster for each of the documents `rows`.

    If that version is None, as when its files are lost, `dataset.previous_members` is used instead.
    """
    if previous is None:
        recorded = dataset.previous_members or {}
        cluster_of = {id_: cluster for cluster, own in recorded.items() for id_ in own}
        members = np.array([cluster_of.get(dataset.ids[row], NO_GROUP) for row in rows], np.intp)
        sizes = {cluster: len(own) for cluster, own in recorded.items()}
        return PreviousClusters(members=members, answers=members, sizes=sizes)
    documents = [dataset.documents[row] for row in rows]
    members = trained_members(previous, content_hashes(documents))
    answers, newer = members.copy(), np.flatnonzero(members == NO_GROUP).tolist()
    median_scores = previous.validation["usual_scores"]
    with suppress(EngineError):  # its encoder is gone, or a library that its features need
        scorer = ClusterScorer(previous.vectorizer, previous.model)
        for row, answer in zip(newer, scorer.assign([documents[row] for row in newer]), strict=True):
            if not (answer.sure and answer.cluster):
                answers[row] = UNLIKE_ANY
                continue
            answers[row] = cluster = answer.cluster["id"]
            # A typical new document counts as a member, since the cluster's own may all have been deleted.
            if answer.cluster["score"] >= median_scores[cluster]:
                members[row] = cluster
    sizes = {old["id"]: old["size"] for old in previous.report["clusters"]}
    return PreviousClusters(members=members, answers=answers, sizes=sizes)


def _find_terms(sample: Sequence[Content], stop_words: Sequence[str], groups: Groups) -> list[list[str]]:
    """Return each group's distinctive terms, from some of its documents."""
    members = (np.flatnonzero(groups == group)[:_NAMING_SAMPLE] for group in range(groups.max() + 1))
    return distinctive_terms([[body(sample[row]) for row in own] for own in members], stop_words)


def _assign_all(
    projected: Projected, centres: Floats, chosen: Groups | None, theme_bias: ThemeBias | None
) -> Assignments:
    parts = (
        assign_to_centres(
            Projected(*(column[rows] for column in projected)),
            centres,
            None if chosen is None else chosen[rows],
            theme_bias,
        )
        for _, rows in batches(range(len(projected.vectors)))
    )
    return Assignments(*map(np.concatenate, zip(*parts, strict=True)))


def _groupings(search: ClusterSearch, order: list[Merge], ids: list[int]) -> Groupings:
    """Suggest other numbers of clusters, and list the order in which these clusters would merge."""

    def best(counts: list[int]) -> int | None:
        return max(counts, key=search.score_by_count.__getitem__, default=None)

    return {
        "natural": search.natural_count,
        "coarser": best([count for count in search.score_by_count if count <= len(ids) / 1.5]),
        "finer": best([count for count in search.score_by_count if count >= len(ids) * 1.5]),
        "merges": [{"id": ids[absorbed], "into": ids[kept]} for kept, absorbed, _ in order],
    }


def _advice(documents: Sequence[Content]) -> str | None:
    """Return advice to use the `accurate` profile if the texts are short and English, or else None."""
    texts = list(map(body, documents[:_NAMING_SAMPLE]))
    if np.median(list(map(len, texts))) > _SHORT_TEXT or share_of_english(texts) < 0.8:
        return None
    return "These are short English texts, which the `accurate` profile usually groups better."
