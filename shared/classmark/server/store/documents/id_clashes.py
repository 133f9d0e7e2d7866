"""Detects id clashes: tells an update of stored documents from other documents with the same ids.

Two exports that both number their rows from 1 are the usual cause.
"""

import collections
import itertools
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from classmark import limits
from classmark.errors import Conflict
from classmark.messages.uploads import OnIdClash
from classmark.messages.validation import ValidDocument
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.documents.listing import WITH_CONTENT
from classmark.server.store.tables import contents, documents

COMPARED_DOCUMENTS = 60
COMPARED_CHARACTERS = 50_000
RELATED_OVERLAP = 0.4  # the share of the shorter text's word pairs that an edited text keeps

_TAG = re.compile(r"<[^<>]*>")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+")  # scripts without spaces go by the character


class Replacement(NamedTuple):
    """A document whose id already stands for other content."""

    document: ValidDocument
    earlier: ValidDocument | None  # of the same request; None if the other content is stored


def resolve(db: Connection, project_id: str, given: Sequence[ValidDocument], choice: OnIdClash) -> list[str]:
    """Deal with the documents whose ids stand for other content, and return notes for the user.

    `keep` gives those documents new ids, in place. If most known ids bring unrelated texts, `refuse`
    raises `Conflict` and `replace` gives a note.
    """
    with_content = [document for document in given if document.has_content]
    known, replacements = _find_replacements(with_content, _stored_hashes(db, project_id, with_content))
    if choice == "keep":
        for document, _ in replacements:
            document.id = distinct_id(document.id, document.content_hash())
        if not replacements:
            return []
        example = replacements[0].document.id
        return [f"Documents whose ids were taken by other texts got new ids, such as {example!r}."]
    # Also check the ids that occur twice within the request on their own, since many unchanged stored
    # documents would outnumber them.
    problem = _describe_clash(db, project_id, known, replacements) or (
        replacements and _describe_clash(db, project_id, *_find_replacements(with_content, {}))
    )
    if not problem:
        return []
    if choice == "replace":
        return [f"{problem} They were replaced; taking out this batch restores the stored ones."]
    raise Conflict(
        "id_clash",
        f"{problem} Set `on_id_clash` to `keep` to add these under new ids, or to `replace` to overwrite.",
    )


def distinct_id(taken: str, digest: str) -> str:
    """Derive another id from one that is taken. The same `digest` always gives the same id."""
    return f"{taken.encode()[: limits.ID_BYTES - 9].decode(errors='ignore')}-{digest[:8]}"


def _describe_clash(
    db: Connection, project_id: str, known: int, replacements: Sequence[Replacement]
) -> str | None:
    """Return a message if most of the `known` ids now come with unrelated texts, else None.

    `known` is the number of documents whose id was already in use. Only a sample of the `replacements` is
    compared.
    """
    if 2 * len(replacements) <= known:
        return None
    sample = replacements[:: -(-len(replacements) // COMPARED_DOCUMENTS)]
    old = [earlier or _stored(db, project_id, document.id) for document, earlier in sample]
    related = _are_related(old, [document for document, _ in sample])
    if 2 * len(replacements) * related.count(False) <= known * len(sample):
        return None
    return (
        f"{len(replacements):,} of these ids, such as {sample[related.index(False)].document.id!r}, "
        "already belong to other documents, most of them with unrelated texts."
    )


def _stored_hashes(db: Connection, project_id: str, given: Sequence[ValidDocument]) -> dict[str, str]:
    """Return the hash of the content that is stored under each of these documents' ids."""
    stored: dict[str, str] = {}
    for ids in in_clause_slices({document.id for document in given}):
        query = select(documents.c.id, documents.c.hash).where(with_ids(documents, project_id, ids))
        stored |= {row.id: row.hash for row in db.execute(query.where(documents.c.current))}
    return stored


def _find_replacements(
    with_content: Sequence[ValidDocument], stored: dict[str, str]
) -> tuple[int, list[Replacement]]:
    """Return how many documents bring content under a known id, and those whose content differs."""
    known, replacements = 0, []
    first: dict[str, ValidDocument] = {}
    for document in with_content:
        earlier = None if document.id in stored else first.setdefault(document.id, document)
        if earlier is not document:
            known += 1
            if document.content_hash() != (earlier.content_hash() if earlier else stored[document.id]):
                replacements.append(Replacement(document, earlier))
    return known, replacements


def _stored(db: Connection, project_id: str, document_id: str) -> ValidDocument:
    query = select(*contents.c["text", "html", "title", "url"]).select_from(WITH_CONTENT)
    row = db.execute(query.where(with_ids(documents, project_id, [document_id]), documents.c.current)).first()
    if row is None:  # erased meanwhile
        return ValidDocument(document_id)
    html = zlib.decompress(row.html) if row.html else b""
    return ValidDocument(document_id, text=row.text, html=html, title=row.title, url=row.url)


def _are_related(old: Sequence[ValidDocument], new: Sequence[ValidDocument]) -> list[bool]:
    """Say for each pair whether the new document looks like a version of the old one."""
    old_pairs, new_pairs = [_word_pairs(one) for one in old], [_word_pairs(one) for one in new]
    # A signature or a site's menu is shared by unrelated documents too.
    document_frequency = collections.Counter(itertools.chain.from_iterable(old_pairs))
    boilerplate = {pair for pair, count in document_frequency.items() if count > max(1, len(old) / 10)}
    related = []
    for was, now, before, after in zip(old, new, old_pairs, new_pairs, strict=True):
        if before - boilerplate and after - boilerplate:
            before, after = before - boilerplate, after - boilerplate
        overlap = len(before & after) / max(1, min(len(before), len(after)))
        related.append(overlap >= RELATED_OVERLAP or (bool(was.url) and was.url == now.url))
    return related


def _word_pairs(document: ValidDocument) -> set[tuple[str, str]]:
    text = f"{document.title} {_TAG.sub(' ', document.html.decode()) or document.text}"[:COMPARED_CHARACTERS]
    words = _WORD.findall(text.casefold())
    return set(itertools.pairwise(words if len(words) > 1 else ["", *words]))
