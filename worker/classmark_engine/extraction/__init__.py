"""Splits a page's HTML into the fields of a `Page`."""

from classmark_engine.extraction.errors import NoContent
from classmark_engine.extraction.markup import signals
from classmark_engine.extraction.outline import parse, squeeze
from classmark_engine.page import Page

__all__ = ["EXTRACTOR_VERSION", "NoContent", "extract"]

EXTRACTOR_VERSION = 1  # raise it whenever the output changes, so that stored pages are read again


def extract(html: str, url: str = "") -> Page:
    """Raises `NoContent` for a page with nothing to categorize."""
    outline = parse(html)
    main = [len(block.text) > 60 and block.linked < 0.5 for block in outline.blocks]
    if not any(main):
        main = [True] * len(main)
    text = "\n".join(block.text for block, keep in zip(outline.blocks, main, strict=True) if keep)
    rest = "\n".join(block.text for block, keep in zip(outline.blocks, main, strict=True) if not keep)
    headings = "\n".join(b.text for b in outline.blocks if outline.tags[b.element] in ("h1", "h2", "h3"))
    if not text and not outline.title:
        raise NoContent("script_shell" if "script" in outline.tags else "empty_document")
    return Page(
        text=text,
        title=outline.title[:500],
        description=squeeze(outline.meta.get("description", ""))[:1000],
        headings=headings[:2000],
        rest=rest[:10_000],
        url=url,
        markup=signals(outline, len(text)),
    )
