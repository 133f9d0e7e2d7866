"""The groups that an analysis compares: a project's categories, clusters or stories."""

import collections
from collections.abc import Sequence

from sqlalchemy import Connection, select

from classmark.server.store import stories
from classmark.server.store.documents import rename_log
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import collected
from classmark.server.store.training import clusters, versions

LARGEST_STORIES = 50


def of_documents(db: Connection, project: ProjectRecord, rows: Sequence[CorpusDocument]) -> list[list[str]]:
    """Return the names of each document's groups. For categories these are its labels, never a prediction."""
    if project.capabilities.uses_labels:
        return [rename_log.unpack(row.labels) for row in rows]
    answers = db.execute(
        select(*collected.c["id", "label"]).where(collected.c.project_id == project.id)
    ).all()
    member_of = {answer.id: answer.label for answer in answers}
    names: dict[str, str] = {}
    if project.capabilities.tracks_stories:
        largest = collections.Counter(sorted(member_of.values())).most_common(LARGEST_STORIES)
        titles = stories.names(db, project.id, [int(story) for story, _ in largest])
        names = _distinct({story: titles.get(int(story)) or story for story, size in largest if size > 1})
    elif project.serving is not None:
        names = {str(cluster.id): cluster.name for cluster in clusters.listing(db, project).clusters}
        members = versions.find(db, project, project.serving, "members").members
        member_of |= {document: cluster for cluster, ids in members.items() for document in ids}
    return [[names[group]] if (group := member_of.get(row.id)) in names else [] for row in rows]


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """Make the groups' names unique, by adding the id to those that share one."""
    while len(uses := collections.Counter(names.values())) < len(names):
        names = {group: f"{name} ({group})" if uses[name] > 1 else name for group, name in names.items()}
    return names
