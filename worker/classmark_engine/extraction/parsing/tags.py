"""What the HTML standard says about each tag, as tables by the tag's number."""

import numpy as np

from classmark_engine.extraction.arrays import Flags


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADINGS = _set("h1 h2 h3 h4 h5 h6")
_CELLS = _set("caption td th")
_ROW_GROUPS = _set("colgroup tbody tfoot thead")
_TABLE_PARTS = _CELLS | _ROW_GROUPS | {"tr"}
_BLOCKS = _HEADINGS | _set(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form header hgroup hr li listing main menu nav ol p plaintext pre search section summary table "
    "ul xmp"
)
_FORMATTING = _set("a b big code em font i nobr s small strike strong tt u")
_INLINE = _FORMATTING | _set(
    "abbr acronym bdi bdo blink cite data del dfn img ins kbd mark q rb ruby samp span sub sup time var wbr"
)
# Every page is parsed inside an html and a body element, so the page's own html, head and body count as void.
_VOID = _set(
    "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr "
    "html head body"
)
_RAW_TEXT = _set("iframe noembed noframes plaintext script style textarea title xmp")
_INVISIBLE = _RAW_TEXT - {"plaintext", "xmp"} | _set("datalist rp rt select svg")
_FOREIGN = _set("math svg")
_HOLDS_HTML = _set("annotation-xml desc foreignobject mi mn mo ms mtext")
_ENDS_FOREIGN = (_HEADINGS | _FORMATTING - {"a", "font"}) | _set(
    "blockquote body br center dd div dl dt embed head hr img li listing menu meta ol p pre ruby span sub "
    "sup table ul var"
)

# Scopes: the open elements at which the search for an element to end gives up.
_DOCUMENT = _set("noscript template")  # a browser that runs scripts reads a noscript as raw text
_TABLE = _DOCUMENT | {"table"}
_SCOPE = _TABLE | _CELLS | _set("applet foreignobject marquee object")
_SPECIAL = _SCOPE | _BLOCKS | _TABLE_PARTS | _set("button select")
_ITEM = _SPECIAL - _set("address div p")

NAMES = (
    "",
    *sorted(
        _SPECIAL | _INLINE | _VOID | _RAW_TEXT | _INVISIBLE | _FOREIGN | _HOLDS_HTML | {"audio", "video"}
    ),
)
NUMBERS = {name: number for number, name in enumerate(NAMES)}
_ANY = frozenset(NAMES)

# Start tags, the open elements that they end, and within what scope. Blocks also end a paragraph.
_IMPLIED_ENDS = [
    (_HEADINGS, _HEADINGS, _ANY),
    (_set("li"), _set("li"), _ITEM),
    (_set("dd dt"), _set("dd dt"), _ITEM),
    (_set("td th"), _CELLS | {"colgroup"}, _TABLE),
    (_set("tr"), _CELLS | {"colgroup", "tr"}, _TABLE),
    (_ROW_GROUPS | {"caption"}, _TABLE_PARTS, _TABLE),
    (_set("table"), _set("table"), _SCOPE),
    (_set("button"), _set("button"), _SCOPE),
    (_set("input select textarea"), _set("select"), _SCOPE),
    (_set("rb rp rt"), _set("rb rp rt"), _SPECIAL | {"ruby"}),
]
# End tags and their scopes. A later line replaces an earlier one.
_END_SCOPES = [
    (_ANY, _SPECIAL),
    (_SPECIAL | _FORMATTING, _SCOPE),
    (_set("p"), _SCOPE | {"button"}),
    (_set("li"), _SCOPE | {"ol", "ul"}),
    (_TABLE_PARTS | {"table"}, _TABLE),
    (_DOCUMENT, _set("")),
]


def _flags(names: frozenset[str]) -> Flags:
    return np.array([name in names for name in NAMES])


def _by_pair(rules: list[tuple[frozenset[str], frozenset[str]]]) -> Flags:
    """Return a table (tags by open elements' tags) that is true for the pairs in `rules`. Later rules win."""
    table = np.zeros((len(NAMES), len(NAMES)), dtype=bool)
    for tags, open_tags in rules:
        table[_flags(tags)] = _flags(open_tags)
    return table


IS_HEADING = _flags(_HEADINGS)
IS_TABLE_PART = _flags(_TABLE_PARTS)
IS_INLINE = _flags(_INLINE)
IS_VOID = _flags(_VOID)
IS_RAW_TEXT = _flags(_RAW_TEXT)
IS_INVISIBLE = _flags(_INVISIBLE)
IS_FOREIGN = _flags(_FOREIGN)
IS_SPECIAL = _flags(_SPECIAL)
HOLDS_HTML = _flags(_HOLDS_HTML)
ENDS_FOREIGN = _flags(_ENDS_FOREIGN)
ENDS_PARAGRAPH = _flags(_BLOCKS)
ENDS_ALONE = _flags(_FORMATTING | {"form"})  # the blocks inside stay open
IMPLIES_END = _by_pair([(tags, ended) for tags, ended, _ in _IMPLIED_ENDS])
START_SCOPES = _by_pair([(_ANY, _ANY)] + [(tags, scope) for tags, _, scope in _IMPLIED_ENDS])
END_SCOPES = _by_pair(_END_SCOPES)
