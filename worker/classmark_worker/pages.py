"""Converts between the engine's `Page` and the columns that a document is stored in."""

import functools

import msgspec

from classmark.server.store.documents.corpus import CorpusDocument
from classmark_engine.extraction import NoContent, extract
from classmark_engine.page import Content, Page


@functools.cache
def compile_extractor() -> None:
    """Compile the extractor ahead of time, so that this does not count against the first page's deadline."""
    extract("<nav>A menu, so that the classifier runs.</nav><p>A paragraph.")


def extract_page(html: str | bytes, title: str, url: str) -> Page:
    """Extract a page from HTML.

    A title that came with the document replaces the page's own, and is enough by itself.
    """
    try:
        page = extract(html, url)
    except NoContent:
        if not title:
            raise
        return Page(title=title, url=url)
    return msgspec.structs.replace(page, title=title) if title else page


def from_text(text: str, title: str, url: str) -> Content:
    """Build the engine's input for a document that came as text."""
    return Page(text=text, title=title, url=url) if title or url else text


def with_metadata(content: Content, metadata: bytes | None) -> Content:
    """Add a document's metadata, as JSON, to the engine's input."""
    if not metadata:
        return content
    if isinstance(content, str):
        return Page(text=content, metadata=metadata.decode())
    return msgspec.structs.replace(content, metadata=metadata.decode())


def other_fields(page: Page, stored_title: str) -> str:
    """Encode as JSON what a page has beside the columns `text`, `title` and `url`."""
    rest = msgspec.structs.replace(page, text="", url="", title="" if stored_title else page.title)
    return msgspec.json.encode(rest).decode()


def from_stored(row: CorpusDocument) -> Content:
    """Build the engine's input from a stored document."""
    if row.fields is None:
        return from_text(row.text, row.title, row.url)
    page = msgspec.json.decode(row.fields, type=Page)
    return msgspec.structs.replace(page, text=row.text, url=row.url, title=row.title or page.title)
