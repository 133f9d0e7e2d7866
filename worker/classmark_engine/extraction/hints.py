"""Keywords in an element's tag, class, id and role that hint at its purpose, such as navigation."""

import re

from classmark_engine.extraction.outline import Attributes
from classmark_engine.extraction.phrases import KeywordTrie

_CONTAINERS = [
    kind + gap + part
    for kind in ("article", "entry", "post", "story")
    for gap in ("", "$", "$^")
    for part in ("body", "content", "text")
]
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
COLUMNS = {hint: column for column, hint in enumerate(HINTS)}
BOILERPLATE_HINTS = ("navigation", "footer", "aside", "comments", "related", "consent", "dialog")
HINT_KEYWORDS = KeywordTrie(
    [re.sub("[$^]", " ", keyword) for keyword in keywords.split()] for keywords in HINTS.values()
)
_UNDISPLAYED = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def is_hidden(attributes: Attributes) -> bool:
    """Tell whether an element's own attributes hide it."""
    return "hidden" in attributes or (
        "style" in attributes and bool(_UNDISPLAYED.search(attributes["style"]))
    )


def element_name(tag: str, attributes: Attributes) -> str:
    """Return an element's tag, id, role and classes as one string, in which hints are searched."""
    if not attributes or tag in ("html", "body"):  # their classes describe the site, as in `has-sidebar`
        return f"<{tag}>"
    if len(attributes) == 1 and "class" in attributes:  # most elements, so it is worth the shortcut
        return f"<{tag}>     {attributes['class']}"
    get = attributes.get
    mark = "undisplayed" if is_hidden(attributes) else ""
    return f"<{tag}> {mark} {get('id', '')} {get('role', '')} {get('itemprop', '')} {get('class', '')}"
