"""The stories that are still open, and the rules for which of them an article joins and which merge."""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from classmark_engine.stories.articles import Article
from classmark_engine.stories.embedding_index import EmbeddingIndex
from classmark_engine.stories.profiles import story_embedding, story_keywords
from classmark_engine.stories.record import Story
from classmark_engine.text.keyword_index import KeywordIndex, Span
from classmark_engine.text.keywords import MAX_KEYWORDS, Keywords

# Each pair holds the value for a snippet and for a full article, with a straight line between them:
# long texts on one theme have much in common even when their events differ.
_SNIPPET = 32  # keywords
_THRESHOLDS = (0.05, 0.06)  # the least score to join a story
_MARGINS = (0.0, 1.5)  # how much of the next stories' mean similarity is taken off
_USUAL_NEXT = 0.05  # stands in for a next story's similarity where the window holds too few
_NEUTRAL_COSINES = (0.4, 0.57)  # of embeddings: a higher one adds to the score, a lower one takes from it
_EMBEDDING_WEIGHT = 0.4
_MULTILINGUAL_OFFSET = 0.05  # such encoders' cosines run higher
_NEXT = 5  # stories
_LEAD = 1.1  # the least ratio of a story's similarity to that of the last of those
# Until the window holds enough articles to tell common words from rare ones, shared words count for less.
_CAUTIONS, _ENOUGH_ARTICLES = (2.0, 1.0), 100
_MOMENTUM = 0.1  # a story's size to this power favours it over a splinter that is nearly as close
_MERGE_THRESHOLD = 0.25  # two stories' cosine, less the mean of the next ones'
_TRANSLATION_THRESHOLD, _TRANSLATION_MARGIN = (
    0.6,
    0.1,
)  # an embedding's cosine, and its lead on the next ones'
_CANDIDATES, _EFFORT = 8, 512


class Match(NamedTuple):
    """A story that an article, or another story, is near enough to."""

    story: Story
    cosine: float  # of the keywords
    score: float  # what a result shows
    contested: bool = False  # whether another story was near enough too, so that the two may be one event


class LiveStories:
    """Holds each story from the arrival of its last article until it is expired, and searches them."""

    def __init__(self, window: float) -> None:
        self._window = window
        self._stories = OrderedDict[int, tuple[float, Story]]()  # by when each was last joined
        self._merged_into: dict[int, int] = {}
        self._keywords = KeywordIndex[int](MAX_KEYWORDS)
        self._embeddings = EmbeddingIndex()
        self._articles = 0  # that are no copies

    def __len__(self) -> int:
        return len(self._stories)

    def get(self, story_id: int) -> Story | None:
        """Return the story with this id, or the one that it has been merged into."""
        found = self._stories.get(self._merged_into.get(story_id, story_id))
        return found[1] if found else None

    def put(self, story: Story, arrival: float) -> None:
        """Add or replace a story, and drop those that have been merged into it."""
        for merged in story.merged:
            if merged in self._stories:
                self.discard(merged)
        if story.id in self._stories:
            self.discard(story.id)
        self._merged_into.update(dict.fromkeys(story.merged, story.id))
        self._stories[story.id] = arrival, story
        self._articles += story.size
        self._keywords.put(story.id, story_keywords(story), story.size, story.span)
        if story.embedding and story.language is not None:
            self._embeddings.put(story.id, story.embedding, story.language, story.span)

    def discard(self, story_id: int) -> None:
        _, story = self._stories.pop(story_id)
        self._articles -= story.size
        self._keywords.discard(story_id)
        self._embeddings.discard(story_id)
        for merged in story.merged:
            self._merged_into.pop(merged, None)

    def expire(self, before: float) -> None:
        """Drop the stories that no article has arrived for since this time."""
        while self._stories and (oldest := next(iter(self._stories.values())))[0] < before:
            self.discard(oldest[1].id)

    def forget_embeddings(self) -> None:
        """Leave the stories with their keywords alone, since another encoder takes over."""
        self._embeddings = EmbeddingIndex()
        for story_id, (arrival, story) in self._stories.items():
            self._stories[story_id] = arrival, replace(story, embedding=b"", language=None)

    def reach(self, first: float, last: float) -> Span:
        """Return the span of time that a story must overlap to be joined by articles of these dates."""
        return first - self._window, last + self._window

    def idf(self, keywords: Keywords) -> NDArray[np.float64]:
        """Return each keyword's IDF among the live stories' articles."""
        return self._keywords.idf(keywords.keys)

    def match(self, article: Article) -> Match | None:
        """Return the story that an article joins, if any."""
        within = self.reach(article.time, article.time)
        found = self._match_words(article, within)
        if article.embedding is None or article.language is None:
            return found
        nearest = self._embeddings.search(article.embedding, article.language, within, 1 + _NEXT)
        if not nearest or (found and found.story.id == nearest[0][0]):
            return found
        story_id, cosine = nearest[0]
        to_beat = max(
            _TRANSLATION_THRESHOLD, _TRANSLATION_MARGIN + _mean_of_next([c for _, c in nearest[1:]])
        )
        if found and found.story.embedding:
            to_beat = max(to_beat, float(article.embedding @ story_embedding(found.story)))
        return (
            Match(self._stories[story_id][1], cosine=0.0, score=min(cosine, 1)) if cosine > to_beat else found
        )

    def splinter_of(self, story: Story) -> Match | None:
        """Return another story that has turned out to be about the same event as this one, if any."""
        nearest = self._keywords.search(story_keywords(story), _CANDIDATES, _EFFORT, self.reach(*story.span))
        if others := [(other, cosine) for other, cosine in nearest if other != story.id]:
            other, cosine = others[0]
            lead = cosine - _mean_of_next([cosine for _, cosine in others[1:]])
            if lead >= _MERGE_THRESHOLD * self._caution(length=1):
                return Match(self._stories[other][1], cosine=cosine, score=cosine)
        return None

    def _match_words(self, article: Article, within: Span) -> Match | None:
        """Return the nearest story by keywords, if the article's mean similarity to its members stands out.

        A formulaic text, such as a company's earnings, is near to every story of its kind, and so joins none.
        """
        nearest = self._keywords.search(article.keywords, _CANDIDATES, _EFFORT, within)
        length = max(len(article.keywords.keys) - _SNIPPET, 0) / (MAX_KEYWORDS - _SNIPPET)
        threshold, caution = _for_length(_THRESHOLDS, length), self._caution(length)
        if not nearest or (article.embedding is None and nearest[0][1] < threshold * caution):
            return None
        stories = [self._stories[story_id][1] for story_id, _ in nearest]
        cosines = [cosine for _, cosine in nearest]
        # A cosine with the mean, times the mean's length, is the mean of the cosines.
        similarities = [
            cosine * story.cohesion / caution for story, cosine in zip(stories, cosines, strict=True)
        ]
        bonuses = [_embedding_bonus(article, story, length) for story in stories]
        best = max(
            range(len(stories)),
            key=lambda at: (cosines[at] / caution + bonuses[at]) * stories[at].size ** _MOMENTUM,
        )
        others = sorted(similarities[:best] + similarities[best + 1 :], reverse=True)
        background = _mean_of_next(others + [_USUAL_NEXT] * _NEXT)
        if len(others) >= _NEXT and similarities[best] < _LEAD * others[_NEXT - 1]:
            return None
        if similarities[best] + bonuses[best] - _for_length(_MARGINS, length) * background < threshold:
            return None
        contested = bool(others) and others[0] >= threshold
        return Match(stories[best], cosine=cosines[best], score=min(cosines[best], 1), contested=contested)

    def _caution(self, length: float) -> float:
        return 1 + _for_length(_CAUTIONS, length) / (1 + self._articles / _ENOUGH_ARTICLES)


def _embedding_bonus(article: Article, story: Story, length: float) -> float:
    """Return what the embeddings add to a score, or take from it. It is 0 if either has none."""
    if article.embedding is None or not story.embedding:
        return 0.0
    neutral = _for_length(_NEUTRAL_COSINES, length) + _MULTILINGUAL_OFFSET * (article.language is not None)
    return _EMBEDDING_WEIGHT * (float(article.embedding @ story_embedding(story)) - neutral)


def _for_length(values: tuple[float, float], length: float) -> float:
    return values[0] + length * (values[1] - values[0])


def _mean_of_next(similarities: list[float]) -> float:
    return sum(similarities[:_NEXT]) / _NEXT
