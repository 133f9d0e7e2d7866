"""Finds the stored documents that have a given text or address, so that it is not stored a second time."""

from sqlalchemy import Connection, Select, Table, and_, false, or_, select

from classmark.messages.documents import Sought
from classmark.server.store.documents.listing import ONLY_COLLECTED, WITH_CONTENT
from classmark.server.store.tables import collected, contents, documents

MAX_COPIES = 100
_SEARCHED_WORDS = 4
_WORD_CHARACTERS = 50


def find(db: Connection, project_id: str, sought: Sought) -> list[str]:
    """Return the ids of the documents with one of the URLs, or with the text, white space aside.

    The text may start with the document's title, as it does when both are copied from a page.
    """
    words = sought.text.split()
    longest = sorted(set(words), key=len)[-_SEARCHED_WORDS:]
    added = select(documents.c.id).select_from(WITH_CONTENT).where(contents.c.state == "ready")
    sources: list[tuple[Table, Select[str]]] = [
        (contents, added.where(documents.c.project_id == project_id, documents.c.current)),
        (collected, select(collected.c.id).where(collected.c.project_id == project_id, ONLY_COLLECTED)),
    ]
    urls, found = set(filter(None, sought.urls)), []
    for table, query in sources:
        title, url, text = table.c["title", "url", "text"]
        has_words = [
            (title + " " + text).contains(word[:_WORD_CHARACTERS], autoescape=True) for word in longest
        ]
        likely = or_(url.in_(urls), and_(*has_words) if words else false())
        for row in db.execute(query.add_columns(title, url, text).where(likely)):
            if row.url in urls or words in (row.text.split(), f"{row.title} {row.text}".split()):
                found.append(row.id)
    return found[:MAX_COPIES]
