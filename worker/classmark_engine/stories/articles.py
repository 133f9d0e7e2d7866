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
from classmark_engine.text.segmentation import needs_dictionary, whole_words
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
    terms: Terms  # the tokenized text, which may include the other articles of its batch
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
        parts = _split(texts)
        shares = [share for terms in parts for share in _number_shares(terms)]
        for article, text, (keywords, terms, places), share, sketch, embedding in zip(
            batch, texts, _keywords_in(parts), shares, minhash_sketches(texts), embeddings, strict=True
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
    return [keywords for keywords, _, _ in _keywords_in(_split(texts))]


def headline(text: str) -> str:
    """Return a text's first line, shortened to the length of a story's name."""
    line = " ".join(text.lstrip().partition("\n")[0][: 2 * _NAME_LENGTH].split())
    if len(line) > _NAME_LENGTH:
        line = line[:_NAME_LENGTH].rsplit(" ", 1)[0] + "…"
    return line.encode(errors="replace").decode()


def _split(texts: Sequence[str]) -> list[Terms]:
    """Split texts into whole words, and return one `Terms` for them all, or one for each text.

    Scripts without spaces are split by dictionary, since even unrelated texts share many single characters.
    """
    if all(map(str.isascii, texts)) or not needs_dictionary(texts):
        return [words(texts)]
    return list(map(_segmented, texts))


def _keywords_in(parts: list[Terms]) -> Iterator[tuple[Keywords, Terms, NDArray[np.int64]]]:
    """Yield each text's keywords, its `Terms`, and the index in those of each keyword's first use."""
    for terms in parts:
        yield from ((keywords, terms, places) for keywords, places in locate_keywords(terms, _LEAD_BONUS))


def _number_shares(terms: Terms) -> list[float]:
    """Return the share of each text's words that begin with a digit."""
    numbers = np.flatnonzero(np.strings.isdigit(np.frombuffer(terms.source, "S1")[terms.starts]))
    shares: list[float] = (
        np.diff(numbers.searchsorted(terms.bounds)) / np.diff(terms.bounds).clip(1)
    ).tolist()
    return shares


def _segmented(text: str) -> Terms:
    characters = word_terms([text])
    return whole_words([text], stops=characters.keys[is_language_stop_word(characters)])
