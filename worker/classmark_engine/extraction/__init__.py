"""Splits a page's HTML into the fields of a `Page`."""

from itertools import compress

from classmark_engine.extraction.emptiness import is_consent_wall, is_script_shell
from classmark_engine.extraction.errors import NoContent
from classmark_engine.extraction.main_text import main_blocks
from classmark_engine.extraction.markup import signals
from classmark_engine.extraction.outline import Outline, parse
from classmark_engine.extraction.tree import Tree
from classmark_engine.page import Page

__all__ = ["EXTRACTOR_VERSION", "NoContent", "extract"]

EXTRACTOR_VERSION = 7  # raise it whenever the output changes, so that stored pages are read again

# In characters. Pages are stored as extracted, and only the main text is kept whole.
_MAX_HEADINGS = 2000
_MAX_REST = 10_000

_TELLING = 80  # bytes of title and description; a shorter pair is mostly the name of a site


def extract(html: str, url: str = "") -> Page:
    """Raises `NoContent` for a page with nothing to categorize, or one past the limits."""
    outline = parse(html)
    if is_script_shell(outline):
        return _from_metadata(outline, url, at_least=_TELLING, otherwise="script_shell")
    if not outline.texts:
        return _from_metadata(outline, url, at_least=1, otherwise="empty_document")
    tree = Tree(outline)
    if is_consent_wall(tree):
        return _from_metadata(outline, url, at_least=_TELLING, otherwise="consent_wall")
    main = main_blocks(tree)
    text = "\n".join(compress(tree.texts, main))
    return Page(
        text=text,
        title=outline.title,
        description=outline.description,
        headings="\n".join(compress(tree.texts, tree.inside("heading")))[:_MAX_HEADINGS],
        rest="\n".join(compress(tree.texts, ~main))[:_MAX_REST],
        url=url,
        markup=signals(outline, len(text)),
    )


def _from_metadata(outline: Outline, url: str, at_least: int, otherwise: str) -> Page:
    if len((outline.title + outline.description).encode()) < at_least:
        raise NoContent(otherwise)
    return Page(title=outline.title, description=outline.description, url=url, markup=signals(outline, 0))
