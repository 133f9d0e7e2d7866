"""Extracts a page's main text, title and other fields from its HTML.

`outline.py` parses the page into blocks of text and `features.py` describes each. `main_text.py` picks
the main ones with boosted trees, and `boilerplate.py` removes the boilerplate that the trees miss.
"""

from classmark_engine.extraction.dates import publication_time
from classmark_engine.extraction.errors import NoContent
from classmark_engine.extraction.main_text import find_main_blocks
from classmark_engine.extraction.markup import markup_signals
from classmark_engine.extraction.outline import Outline, parse
from classmark_engine.extraction.placeholders import is_consent_wall, is_script_shell
from classmark_engine.extraction.tree import Tree
from classmark_engine.page import Page

__all__ = ["EXTRACTOR_VERSION", "NoContent", "extract"]

EXTRACTOR_VERSION = 8  # raise it whenever the output changes, so that stored pages are read again

# In characters. Pages are stored as extracted, and only the main text is kept whole.
_MAX_HEADINGS = 2000
_MAX_REST = 10_000

_MIN_METADATA = 80  # bytes of title and description; a shorter pair is mostly the name of a site


def extract(html: str | bytes, url: str = "") -> Page:
    """Return the fields of a page, whose `html` is a string or valid UTF-8 bytes.

    Raises `NoContent` if it has nothing to categorize or is too complex.
    """
    outline = parse(html)
    if is_script_shell(outline):
        return _from_metadata(outline, url, at_least=_MIN_METADATA, otherwise="script_shell")
    if not outline.texts:
        return _from_metadata(outline, url, at_least=1, otherwise="empty_document")
    tree = Tree(outline)
    if is_consent_wall(tree):
        return _from_metadata(outline, url, at_least=_MIN_METADATA, otherwise="consent_wall")
    main = find_main_blocks(tree)
    text = tree.texts.lines(main)
    return Page(
        text=text,
        title=outline.title,
        description=outline.description,
        headings=tree.texts.lines(tree.inside("heading"), _MAX_HEADINGS),
        rest=tree.texts.lines(~main, _MAX_REST),
        url=url,
        markup=markup_signals(outline, len(text)),
        published=publication_time(outline),
    )


def _from_metadata(outline: Outline, url: str, at_least: int, otherwise: str) -> Page:
    """Return a page with a title and description but no text.

    Raises `NoContent` with the code `otherwise` if the two together have fewer than `at_least` bytes.
    """
    if len((outline.title + outline.description).encode()) < at_least:
        raise NoContent(otherwise)
    return Page(
        title=outline.title,
        description=outline.description,
        url=url,
        markup=markup_signals(outline, 0),
        published=publication_time(outline),
    )
