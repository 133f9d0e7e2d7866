"""Passes cluster ids on from a version whose files cannot be read, by the members that the database holds."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from classmark_engine.clusters.groups import NO_GROUP
from classmark_engine.clusters.identity import identify
from classmark_engine.clusters.naming import names
from classmark_engine.contract import Trained


def inherit(
    trained: Trained, documents: Sequence[str], members: Mapping[int, Sequence[str]], first_free_id: int
) -> Trained:
    """`trained` had no forerunner, and `documents` are the ids that it was trained on."""
    report, validation = trained.report, trained.validation
    group_of = {cluster: group for group, cluster in enumerate(trained.model["ids"])}
    groups = np.array([group_of[cluster] for cluster in validation["members"].tolist()])
    was_in = {document: int(cluster) for cluster, own in members.items() for document in own}
    earlier = np.array([was_in.get(document, NO_GROUP) for document in documents], np.intp)
    sizes = {int(cluster): len(own) for cluster, own in members.items()}
    ids, changes = identify(groups, earlier, sizes, first_free_id)

    new = dict(zip(group_of, ids, strict=True))
    named = names([cluster["terms"] for cluster in report["clusters"]], ids)
    clusters = [
        cluster | {"id": new[cluster["id"]], "name": name}
        for cluster, name in zip(report["clusters"], named, strict=True)
    ]
    merges = [{"id": new[merge["id"]], "into": new[merge["into"]]} for merge in report["groupings"]["merges"]]
    groupings = report["groupings"] | {"merges": merges}
    usual_scores = {new[cluster]: score for cluster, score in validation["usual_scores"].items()}
    return dataclasses.replace(
        trained,
        model=trained.model | {"ids": ids, "names": named},
        validation=validation | {"members": np.take(ids, groups), "usual_scores": usual_scores},
        report=report | {"clusters": clusters, "changes": changes, "groupings": groupings},
    )
