"""Prepares articles for story tracking: their headline, keywords, MinHash sketch, embedding and language."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.stories.copies import minhash_sketches
from classmark_engine.text.fields import body
from classmark_engine.text.keywords import Keywords, locate_keywords
from classmark_engine.text.language import language_of
from classmark_engine.text.segmentation import has_unspaced_text, join_characters
from classmark_engine.text.stop_words import is_language_stop_word
from classmark_engine.text.tokenizer import Terms, batches, word_terms, words

_NAME_LENGTH = 80
_LEAD_BONUS = 2.0  # the headline and the lead tell the event, and the rest mostly its background


class Submitted(NamedTuple):
    """An article as a job gives it."""

    id: str
    content: Content
    time: float  # its date, or else its arrival


class Article(NamedTuple):
    """An article that is ready to be compared with stories."""

    id: str
    time: float
    text: str
    keywords: Keywords
    terms: Terms  # the tokenized text, with the other articles of its batch
    places: NDArray[np.int64]  # the index in `terms` of each keyword's first use
    number_share: float  # the share of its words that begin with a digit
    sketch: bytes
    embedding: Floats | None  # None without an encoder that knows its language
    language: str | None  # None without an encoder of several languages; empty if the text does not tell


def read_articles(submitted: Sequence[Submitted], encoder: Encoder | None) -> Iterator[Article]:
    """Yield the articles in order. None depends on the others."""
    multilingual = encoder is not None and len(encoder.languages) != 1
    for _, batch in batches(submitted):
        texts = [body(article.content) for article in batch]
        embeddings = encoder.embed([article.content for article in batch]) if encoder else [None] * len(batch)
        terms = _split(texts)
        located, shares = locate_keywords(terms, _LEAD_BONUS), _number_shares(terms)
        for article, text, (keywords, places), share, sketch, embedding in zip(
            batch, texts, located, shares, minhash_sketches(texts), embeddings, strict=True
        ):
            yield Article(
                id=article.id,
                time=article.time,
                text=text,
                keywords=keywords,
                terms=terms,
                places=places,
                number_share=share,
                sketch=sketch,
                embedding=embedding if encoder and encoder.suits([text]) else None,
                language=(language_of(text) or "") if multilingual else None,
            )


def keywords_of(texts: Sequence[str]) -> list[Keywords]:
    """Return each text's keywords, as they would be for an article."""
    return [keywords for keywords, _ in locate_keywords(_split(texts), _LEAD_BONUS)]


def headline(text: str) -> str:
    """Return a text's first line, shortened to the length of a story's name."""
    line = " ".join(text.lstrip().partition("\n")[0][: 2 * _NAME_LENGTH].split())
    if len(line) > _NAME_LENGTH:
        line = line[:_NAME_LENGTH].rsplit(" ", 1)[0] + "…"
    return line.encode(errors="replace").decode()


def _split(texts: Sequence[str]) -> Terms:
    """Split texts into whole words.

    Scripts without spaces are split by dictionary, since even unrelated texts share many single characters.
    """
    terms = words(texts)
    if not has_unspaced_text(terms):
        return terms
    with_pairs = word_terms(texts)  # the stop lists of those scripts hold characters and pairs of them
    is_stop = is_language_stop_word(with_pairs)[with_pairs.starts.searchsorted(terms.starts)]
    return join_characters(terms, is_stop)


def _number_shares(terms: Terms) -> list[float]:
    """Return the share of each text's words that begin with a digit."""
    numbers = np.flatnonzero(np.strings.isdigit(np.frombuffer(terms.source, "S1")[terms.starts]))
    shares: list[float] = (
        np.diff(numbers.searchsorted(terms.bounds)) / np.diff(terms.bounds).clip(1)
    ).tolist()
    return shares
