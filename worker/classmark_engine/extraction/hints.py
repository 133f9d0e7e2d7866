"""What an element's tag, class, id and role say about its purpose."""

import re
from collections.abc import Collection
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from classmark_engine.extraction.outline import Attributes
from classmark_engine.extraction.phrases import Phrases

# Parts of the lower-cased words in a name; ^ and $ stand for a word's start and end.
HINTS = {
    "navigation": "<nav> ^nav nav$ menu breadcrumb ^pagina ^pager ^toc$ toolbar ^skip",
    "header": "<header> ^header masthead ^banner ^hero",
    "footer": "footer contentinfo copyright colophon ^foot$",
    "aside": "<aside> sidebar complementary ^rail$ ^side$ ^aside",
    "widget": "widget ^module",
    "comments": "^comment$ ^comments commentlist disqus ^respond ^reply ^replies kommentar comentario",
    "related": "related recommend popular trending teaser ^more$ readmore outbrain taboola ^latest recirc",
    "sharing": "^share ^sharing social ^follow addthis ^print$",
    "promotion": "^ad$ ^ads$ advert promo sponsor newsletter subscri signup ^cta$ paywall donat",
    "consent": "cookie consent gdpr onetrust ^cmplz didomi ^cky$ usercentrics",
    "dialog": "dialog modal popup overlay tooltip drawer dropdown",
    "byline": "<time> <address> author byline ^date timestamp ^meta$ ^bio$ ^tags$ ^published",
    "caption": "caption credit",
    "media": "<figure> <video> <audio> gallery slide carousel ^image ^photo ^video ^player",
    "concealed": "^undisplayed$ <template> ^sr$ ^visually ^screenreader",
    "fallback": "<noscript>",
    "form": "<form> <button> <label> ^btn$ ^button$ ^search ^login ^filter ^facet",
    "main": "<main> ^main$",
    "article": "<article> ^article ^post$ ^entry$ ^hentry$ ^story",
    "prose": "^articlebody ^prose$ ^richtext$ wysiwyg ^markdown",
    "card": "^card ^item$ ^tile ^grid$",
    "product": "^product ^price",
    "title": "<h1> ^headline$",
    "heading": "<h1> <h2> <h3> <h4> <h5> <h6>",
    "paragraph": "<p>",
    "list": "<li> <dl>",
    "table": "<table>",
    "quote": "<blockquote> tweet",
    "code": "<pre> <code>",
    "bold": "<b> <strong>",
    "italic": "<i> <em> <small>",
}
CHROME = ("navigation", "footer", "aside", "comments", "related", "consent", "dialog")
_MARKS = [(mark, 1 << column) for column, marks in enumerate(HINTS.values()) for mark in marks.split()]
_WORD = re.compile(r"[A-Z]?[a-z]{2,24}|<[a-z]{1,24}[1-6]?>|\0")
# `entry-content` and its like say more than their two words do.
_CONTAINER = re.compile(r"(article|entry|post|story)[-_]{0,2}([bB]ody|[cC]ontent|[tT]ext)")
_UNDISPLAYED = re.compile(r"display: ?none")
_MAX_NAME = 200  # characters for one element
_MAX_NAMES = 300_000  # characters for one page


def name(tag: str, attributes: Attributes) -> str:
    """The element's tag, and what the author calls it."""
    if not attributes or tag in ("html", "body"):  # their classes describe the site, as in `has-sidebar`
        return f"<{tag}>"
    get = attributes.get
    hidden = "hidden" in attributes or ("style" in attributes and _UNDISPLAYED.search(attributes["style"]))
    mark = "undisplayed" if hidden else ""
    return f"<{tag}> {mark} {get('id', '')} {get('role', '')} {get('itemprop', '')} {get('class', '')}"


def split_names(names: Collection[str]) -> Phrases:
    length = min(_MAX_NAME, _MAX_NAMES // len(names))
    joined = "\0".join([each[:length] for each in names])
    return Phrases(" ".join(_WORD.findall(_CONTAINER.sub(r"\g<0> articlebody ", joined))))


def hint_bits(names: Phrases) -> NDArray[np.int64]:
    """Each name's hints, as one bit each."""
    return np.bitwise_or.reduceat(np.fromiter(map(_hints_of, names.words), np.int64), names.starts)


@lru_cache(maxsize=1 << 15)
def _hints_of(word: str) -> int:
    bounded = f"^{word}$"
    return sum({bit for mark, bit in _MARKS if mark in bounded})
