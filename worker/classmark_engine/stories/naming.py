"""Chooses the terms and the headline that describe a story."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.stories.articles import Article, headline, keywords_of
from classmark_engine.stories.live import LiveStories
from classmark_engine.stories.profiles import story_keywords
from classmark_engine.stories.record import Story
from classmark_engine.text.tokenizer import Keys

_TERMS = 6
_MIN_SIZE = 2  # one article cannot tell what is typical
_LEAD = 1.1  # how much more typical a headline must be to replace a name, so that names seldom change


def story_terms(live: LiveStories, story: Story, article: Article) -> list[str]:
    """Return up to `_TERMS` of the story's most important keywords, of those that occur in `article`.

    A story stores only hashes, so the spellings must come from an article.
    """
    keywords = story_keywords(story)
    scores, terms = _importance(*keywords, live.idf(keywords), article.keywords.keys), []
    for place in article.places[(-scores).argsort(kind="stable")[: np.count_nonzero(scores)]].tolist():
        if not (term := article.terms.spelling(place).lower()).isdecimal():
            terms.append(term)
        if len(terms) == _TERMS:
            break
    return terms


def with_typical_name(live: LiveStories, story: Story, article: Article) -> Story:
    """Return the story under this article's headline if it has no name, or one that is less typical of it.

    The story must not hold the article yet, or the article's own words would count as typical.
    """
    if story.name and story.size < _MIN_SIZE:
        return story
    name = headline(article.text)
    if story.name:
        keywords = story_keywords(story)
        idf = live.idf(keywords)
        old, new = (
            _importance(*keywords, idf, own.keys).sum() / math.sqrt(len(own.keys) or 1)
            for own in keywords_of([story.name, name])
        )
        if new <= _LEAD * old:
            return story
    return replace(story, name=name, named_by=article.id)


@compiled
def _importance(
    keys: Keys, weights: NDArray[np.uint8], idf: NDArray[np.float64], among: Keys
) -> NDArray[np.float64]:
    """Return the squared weight times IDF of each key of `among`, or 0 for one that is not in `keys`.

    `keys`, `weights` and `idf` describe a story's keywords. Both lists of keys must be ascending.
    """
    scores, at = np.empty(len(among)), 0
    for place in range(len(among)):
        while at < len(keys) - 1 and keys[at] < among[place]:
            at += 1
        shared = at < len(keys) and keys[at] == among[place]
        # The weight is squared, or the rare words of a single article would win.
        scores[place] = float(weights[at]) * float(weights[at]) * idf[at] if shared else 0
    return scores
