"""What an element's tag, class, id and role say about its purpose."""

import re
from functools import lru_cache

# A tag is matched as `<tag>`; anything else is searched for in each lower-cased word of the names.
HINTS = {
    "navigation": r"<nav>|^nav|nav$|menu|breadcrumb|^pagina|^pager|^toc$|toolbar|^skip",
    "header": r"<header>|^header|masthead|^banner|^hero",
    "footer": r"footer|contentinfo|copyright|colophon|^foot$",
    "aside": r"<aside>|sidebar|complementary|^rail$|^side$|^aside",
    "widget": r"widget|^module",
    "comments": r"^comments?$|^comment(?!ar[yi])|disqus|^respond|^repl(y|ies)|kommentar|comentario",
    "related": r"related|recommend|popular|trending|teaser|^more$|readmore|outbrain|taboola|^latest|recirc",
    "sharing": r"^shar(e|ing)|social|^follow|addthis|^print$",
    "promotion": r"^ads?$|advert|promo|sponsor|newsletter|subscri|signup|^cta$|paywall|donat",
    "consent": r"cookie|consent|gdpr|onetrust|^cmplz|didomi|^cky$|usercentrics",
    "dialog": r"dialog|modal|popup|overlay|tooltip|drawer|dropdown",
    "byline": r"<time>|<address>|author|byline|^date|timestamp|^meta$|^bio$|^tags$|^published",
    "caption": r"caption|credit",
    "media": r"<figure>|<video>|<audio>|gallery|slide|carousel|^image|^photo|^video|^player",
    "concealed": r"^undisplayed$|<template>|^sr$|^visually|^screenreader",
    "fallback": r"<noscript>",
    "form": r"<form>|<button>|<label>|^btn$|^button$|^search|^login|^filter|^facet",
    "main": r"<main>|^main$",
    "article": r"<article>|^article|^post$|^entry$|^hentry$|^story",
    "prose": r"^(article|entry|post|story)(body|content|text)$|^prose$|^richtext$|wysiwyg|^markdown",
    "card": r"^card|^item$|^tile|^grid$",
    "product": r"^product|^price",
    "title": r"<h1>|^headline$",
    "heading": r"<h[1-6]>",
    "paragraph": r"<p>",
    "list": r"<li>|<dl>",
    "table": r"<table>",
    "quote": r"<blockquote>|tweet",
    "code": r"<pre>|<code>",
    "bold": r"<b>|<strong>",
    "italic": r"<i>|<em>|<small>",
}
CHROME = ("navigation", "footer", "aside", "comments", "related", "consent", "dialog")
_PATTERNS = [re.compile(pattern) for pattern in HINTS.values()]
_WORD = re.compile(r"[A-Z]?[a-z]{2,24}")
_CONTAINER = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)")


@lru_cache(maxsize=1 << 14)
def describe(tag: str, names: str) -> tuple[frozenset[str], int]:
    """An element's words, and its hints as one bit each."""
    words = {f"<{tag}>"}
    if tag not in ("html", "body"):  # their classes describe the whole site, as in `has-sidebar`
        words.update(" ".join(_WORD.findall(names)).lower().split())
        words.update(re.sub("[-_]", "", name) for name in _CONTAINER.findall(names.lower()))
    bits = 0
    for word in words:
        bits |= _hints_of(word)
    return frozenset(words), bits


@lru_cache(maxsize=1 << 14)
def _hints_of(word: str) -> int:
    return sum(1 << column for column, pattern in enumerate(_PATTERNS) if pattern.search(word))
