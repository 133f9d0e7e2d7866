"""Rules that take hidden paragraphs and links to other articles out of the main text.

Both read like prose and sit inside the article, so the block classifier accepts them.
"""

import re

import numpy as np

from classmark_engine.extraction.arrays import Flags
from classmark_engine.extraction.outline import Outline
from classmark_engine.extraction.tree import Tree, nearest

# A rule is skipped if it would remove this share of the main text or more. So much text is the page's real
# content: hidden until a script reveals it, or a list of links.
_MAX_SHARE = 0.75
# Content that the reader opens with a click.
_OPENS = re.compile(
    r"tab(?<![a-z]tab)s?(?![a-z])|panel|accordion|collaps|expand|toggle|faq|answer|until-found|aria-labelledby"
)
_READ_MORE = re.compile(
    r"\W*(?:read (?:more|also|next)|also read|related|see also|more\b|continue reading|you (?:may|might)"
    r"|recommended|further reading|lesen sie (?:auch|mehr)|mehr zum thema|weiterlesen|(?:à |a )?lire aussi"
    r"|lee también|leer más|te puede interesar|leia (?:também|mais)|leggi anche|lees (?:ook|meer)"
    r"|читайте также|相关(?:阅读|文章|新闻)|関連記事|관련 ?기사)",
    re.I,
)
_MAX_HEADING = 40  # characters
_MIN_HEADLINE = 30  # bytes


def without_boilerplate(tree: Tree, main: Flags) -> Flags:
    """Return the main blocks without those that are hidden or only link to other articles."""
    for find in (_hidden, _teasers):
        found = find(tree, main) & main
        if found.any() and tree.sizes[found].sum() < _MAX_SHARE * tree.sizes[main].sum():
            main = main & ~found
    return main


def _hidden(tree: Tree, main: Flags) -> Flags:
    """Find the blocks that a browser does not show, other than closed tabs and accordions."""
    concealed, found = tree.closest("concealed"), np.zeros_like(main)
    # A hidden element inside a block, such as a span, does not hide the whole block.
    blocks = np.flatnonzero(main & (concealed > 0) & (concealed <= tree.boxes))
    if len(blocks):
        outline = tree.outline
        hiding = outline.is_hidden.copy()
        hiding[outline.tagged("template")] = True
        elements = nearest(outline.parents, hiding)[outline.holders[blocks]].tolist()
        closed = {element for element in set(elements) if element and not _opens(outline, element)}
        found[blocks] = [element in closed for element in elements]
    return found


def _opens(outline: Outline, element: int) -> bool:
    """Tell whether a hidden element's markup suggests that a click reveals it, as with a tab or accordion."""
    parent = outline.parents[element]
    names = f"{outline.markup(element, 'start tag', 600)} {outline.markup(parent, 'class', 200)}"
    return bool(_OPENS.search(names.lower()))


def _teasers(tree: Tree, main: Flags) -> Flags:
    """Find "read more" links, the links under such a heading, and the headlines that end an article."""
    texts, found = tree.texts, np.zeros_like(main)
    links = np.flatnonzero(main & (tree.linked > 0.5)).tolist()
    for block in links:
        if _READ_MORE.match(texts[block]):
            found[block] = True
        elif block and tree.linked[block] > 0.8:
            above = texts[block - 1]
            if found[block - 1] or (len(above) < _MAX_HEADING and _READ_MORE.match(above)):
                found[block - 1 : block + 1] = True
    if links and links[-1] in np.flatnonzero(main)[-2:]:
        is_heading = tree.inside("heading")
        is_headline = (
            main & (tree.linked > 0.9) & (tree.sizes > _MIN_HEADLINE) & ~tree.inside("table", "code")
        )
        prose = np.flatnonzero(main & ~is_headline & ~is_heading)
        if len(prose) and (is_headline & ~is_heading)[prose[-1] :].sum() > 1:
            found[prose[-1] + 1 :] = True
    return found
