"""Adds the names of clusters and stories to listed documents, which are stored with only their ids."""

import msgspec
from sqlalchemy import Connection

from classmark.messages.documents import DocumentPage, StoredDocument
from classmark.server.store import stories
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import clusters


def with_names(db: Connection, project: ProjectRecord, page: DocumentPage) -> DocumentPage:
    """Return the page with each prediction's `name` filled in. A page of categories is unchanged."""
    if project.capabilities.uses_labels:
        return page
    if project.capabilities.has_clusters and project.serving is not None:
        by_id = {cluster.id: cluster.name for cluster in clusters.listing(db, project).clusters}
    else:
        ids = {one.prediction.story for one in page.documents if one.prediction and one.prediction.story}
        by_id = stories.names(db, project.id, ids)
    names = {str(id_): name for id_, name in by_id.items()}

    def named(document: StoredDocument) -> StoredDocument:
        if (answer := document.prediction) is None:
            return document
        answer = msgspec.structs.replace(answer, name=names.get(answer.label, ""))
        return msgspec.structs.replace(document, prediction=answer)

    return DocumentPage(list(map(named, page.documents)), page.next)
