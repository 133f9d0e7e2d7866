"""Keywords in an element's tag, class, id and role that hint at its purpose, such as navigation."""

import re
from functools import cache

from classmark_engine.extraction.phrases import Keywords

_CONTAINERS = [
    kind + gap + part
    for kind in ("article", "entry", "post", "story")
    for gap in ("", "$", "$^")
    for part in ("body", "content", "text")
]
# Each hint's keywords, which are searched for in an element's lower-cased tag, class, id and role.
# ^ and $ stand for a word's start and end.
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
    "prose": "^prose$ ^richtext$ wysiwyg ^markdown " + " ".join(_CONTAINERS),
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
BOILERPLATE_HINTS = ("navigation", "footer", "aside", "comments", "related", "consent", "dialog")
HINT_KEYWORDS = Keywords(
    [re.sub("[$^]", " ", keyword) for keyword in keywords.split()] for keywords in HINTS.values()
)
NOTICE_WORDING = Keywords([["all rights reserved", " we use cookies", "site uses cookies"]])  # in the text


@cache
def hint_bits(*hints: str) -> int:
    """Return the bit mask of these hints, as `Phrases.matches` has them for `HINT_KEYWORDS`."""
    return sum(1 << list(HINTS).index(hint) for hint in hints)
