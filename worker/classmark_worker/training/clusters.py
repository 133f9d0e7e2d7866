"""Training a clusters project."""

from collections.abc import Sequence

from sqlalchemy import Connection

from classmark import limits
from classmark.server.store.documents import corpus
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import versions
from classmark_engine.clusters.gate import judge_clusters
from classmark_engine.clusters.training import train_clusters
from classmark_engine.contract import Trained
from classmark_worker.training import cluster_ids
from classmark_worker.training.dataset import Candidate, Material, Past, contents


def gather(db: Connection, project: ProjectRecord, extent: corpus.Extent) -> Material:
    added = list(corpus.added(db, project.id, without=extent.without, until=extent.last_added))
    brought = list(corpus.brought(db, project.id, most=limits.COLLECTED_DOCUMENTS, until=extent.last_brought))
    members = versions.find(db, project, project.serving, "members").members if project.serving else None
    return Material(project, extent, [], (brought + added)[::-1], members)


def learn(material: Material, serving: Trained | None, rivals: Sequence[Past]) -> Candidate:
    project, ids = material.project, [row.id for row in material.unlabelled]
    documents = contents(material.unlabelled)
    trained = train_clusters(
        documents,
        ids,
        count=project.settings.clusters,
        profile=project.settings.profile,
        previous=serving,
        first_free_id=project.free_cluster_id,
        method=project.settings.method,
        features=project.settings.feature_names,
        stop_words=project.settings.stop_words,
    )
    if material.members and not serving:
        trained = cluster_ids.inherit(trained, ids, material.members, project.free_cluster_id)
    members: dict[int, list[str]] = {cluster["id"]: [] for cluster in trained.report["clusters"]}
    for document, cluster in zip(ids, trained.validation["members"].tolist(), strict=True):
        members.get(cluster, []).append(document)
    if not serving or not rivals:
        return Candidate(trained, True, "", members=members)
    objection = judge_clusters(serving, trained, documents)
    reason = objection or f"Its clusters hold together as well as those of version {rivals[0].version}."
    return Candidate(trained, objection is None, reason, members=members)
