"""Lists a project's clusters under the names that people gave them, and converts them to categories."""

import itertools
from collections.abc import Callable

from sqlalchemy import Connection, Engine

from classmark.errors import Conflict, Invalid, NotFound
from classmark.messages.clusters import Cluster, Clusters, Conversion, Converted, ThemeSummary
from classmark.messages.jobs import Theme
from classmark.server.store import projects
from classmark.server.store.documents import batches, categories, corpus
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import trainings, versions


def listing(db: Connection, project: ProjectRecord) -> Clusters:
    """The serving version's clusters."""
    report = _serving(db, project, "report").report
    names = project.cluster_names
    themes = report.get("themes", [])
    theme_of = {id_: Theme(id=one["id"], name=one["name"]) for one in themes for id_ in one["clusters"]}
    clusters = [
        Cluster(
            id=found["id"],
            name=names.get(found["id"], found["name"]),
            terms=found["terms"],
            size=found["size"],
            typical=found["typical"],
            named=found["id"] in names,
            theme=theme_of.get(found["id"]),
        )
        for found in report["clusters"]
    ]
    sizes = {cluster.id: cluster.size for cluster in clusters}
    summaries = (ThemeSummary(**one, size=sum(sizes[id_] for id_ in one["clusters"])) for one in themes)
    return Clusters(
        clusters,
        changes=report["changes"],
        groupings=report["groupings"],
        advice=report.get("advice"),
        themes=sorted(summaries, key=lambda theme: -theme.size),
    )


def ids_called(db: Connection, project: ProjectRecord, name: str) -> list[int]:
    """The ids of the serving clusters that have this name, or else of those in the theme that has it."""
    clusters = listing(db, project).clusters if project.serving is not None else []
    wanted = categories.fold(name)
    return [one.id for one in clusters if categories.fold(one.name) == wanted] or [
        one.id for one in clusters if one.theme and categories.fold(one.theme["name"]) == wanted
    ]


def find(db: Connection, project: ProjectRecord, cluster_id: int) -> Cluster:
    """One of the serving version's clusters."""
    _serving(db, project)
    for cluster in listing(db, project).clusters:
        if cluster.id == cluster_id:
            return cluster
    raise _unknown(project, cluster_id)


def convert(
    engine: Engine, project: ProjectRecord, conversion: Conversion, on_created: Callable[[], object]
) -> Converted:
    """Copy the clusters' members into a new project, labelled, and queue its training.

    `on_created` is called inside the transaction that creates the project.
    """
    with engine.begin() as db:
        labelled = _labelled_members(db, project, conversion)
        target, created = projects.put(
            db, conversion.project, {"profile": project.settings.profile, "encoder": project.settings.encoder}
        )
        if not created:
            raise Conflict("project_exists", f"{conversion.project!r} exists already. Choose a new name.")
        on_created()
    try:
        added = batches.add_copies(engine, target.id, labelled)
    except Exception:
        with engine.begin() as db:
            projects.remove(db, target.id)  # so that the conversion can be tried again
        raise
    with engine.begin() as db:
        return Converted(
            project=target.name, added=added, training=trainings.request(db, target.id, "request")
        )


def _labelled_members(
    db: Connection, project: ProjectRecord, conversion: Conversion
) -> list[tuple[CorpusDocument, str]]:
    """The stored documents of the chosen clusters, each with the label that it is to get."""
    members = versions.members(db, project, _serving(db, project).version)
    names = {cluster: name for cluster, name in project.cluster_names.items() if cluster in members}
    if conversion.categories is not None:
        names = {cluster: label for label, clusters in conversion.categories.items() for cluster in clusters}
    if unknown := names.keys() - members.keys():
        raise _unknown(project, min(unknown))
    if len(set(map(categories.fold, names.values()))) < 2:
        raise Invalid("invalid_request", "Name clusters for at least two categories, or give `categories`.")
    labels = {document: name for cluster, name in names.items() for document in members[cluster]}
    stored = itertools.chain(corpus.added(db, project.id), corpus.collected_only(db, project.id))
    return [(row, labels[row.id]) for row in stored if row.id in labels]


def _serving(db: Connection, project: ProjectRecord, *columns: str) -> versions.Version:
    """The serving version of a clusters project. Raise Conflict for another kind, or if there is none."""
    if not project.capabilities.has_clusters:
        raise Conflict(
            "wrong_kind", f"{project.name!r} is a {project.settings.kind} project, not a clusters one."
        )
    if project.serving is None:
        raise Conflict("no_model", f"{project.name!r} has no clusters yet. Add documents and train it.")
    return versions.find(db, project, project.serving, *columns)


def _unknown(project: ProjectRecord, cluster_id: int) -> NotFound:
    return NotFound("unknown_cluster", f"{project.name!r} has no cluster {cluster_id}.")
