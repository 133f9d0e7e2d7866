"""Rows as a worker would collect them."""

import msgspec

from classmark.server.store.documents.collection import CollectedDocument, id_hash

_BLANK = CollectedDocument(0, "", "", 0, 0, 1, True, "x", 0.9, None, None, None, None, "", "", None, "")


def collected(project, name, text="", **columns):
    return msgspec.structs.replace(
        _BLANK,
        id_hash=id_hash(project, name),
        project_id=project,
        id=name,
        size=len(text),
        text=text,
        **columns,
    )
