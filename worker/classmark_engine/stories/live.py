"""The stories that are still open, and the rules for which of them an article joins and which merge.

A story's profile is the running mean of its articles' keywords. The "next" stories are the runners-up after
the one nearest to an article. A splinter is a second story that was started for the same event.
"""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from classmark_engine.stories.articles import Article
from classmark_engine.stories.embedding_index import EmbeddingIndex
from classmark_engine.stories.profiles import embedding_cosines, story_keywords
from classmark_engine.stories.record import Story
from classmark_engine.text.keyword_index import KeywordIndex, Span
from classmark_engine.text.keywords import MAX_BLENDED_KEYWORDS, Keywords

# docs/internals/clusters.md explains these, and on which data they were chosen.
_THRESHOLD = 0.15  # the least similarity to join a story, once the margin is taken off
_KIND_MARGIN = 1.6  # the margin of an article full of numbers, in mean similarities of the next stories
_BACKGROUND = 0.045  # added to a long article's margin, since few stories may be there to show its theme
_SMALL = 5  # articles; for a larger story the background shrinks, or a large event would splinter
_NEXT = 5  # stories
_SPLINTER_SHARE = 0.3  # of a story's size; a smaller neighbour adds less to its margin
# Along each of these two ranges, the margin grows linearly from nothing to its full size.
_LENGTHS = (32, 64)  # keywords, of a snippet and of a full article
_NUMBER_SHARES = (0.02, 0.1)  # of an article's words
_NEUTRAL_COSINES = (0.4, 0.6)  # of embeddings, at those lengths; a higher one adds to the similarity
_MOMENTUM = 0.1  # a story's size to this power favours it over a splinter that is nearly as close
_MERGE_THRESHOLD = 0.25  # by how much two stories' similarity must exceed the next stories' mean, to merge
_EMBEDDING_WEIGHT = 0.4
_EMBEDDING_COHESION = 0.4  # keyword cohesion to this power estimates the cohesion of a story's embeddings
_MULTILINGUAL_OFFSET = 0.05  # such encoders' cosines run higher
_EMBEDDING_MARGIN = 0.1  # a snippet's neutral cosine is at least this far above the next stories' mean
_TRANSLATION_THRESHOLD = 0.6  # the embedding cosine to exceed, to join a story in another language
_TRANSLATION_MARGIN = 0.1  # by how much that cosine must exceed the next stories' mean
_CANDIDATES, _MAX_POSTINGS = 8, 512
_EMBEDDING_CANDIDATES = 32


class Match(NamedTuple):
    """A story that an article is near enough to."""

    story: Story
    score: float  # what a result shows
    contested: bool = False  # whether another story was near enough too, so that the two may be one event


class _Neighbour(NamedTuple):
    story: Story
    cosine: float  # the TF-IDF cosine of the query's keywords with the story's profile
    similarity: float  # that, times `_cohesion`


class LiveStories:
    """Holds and searches the open stories. A story stays until it is merged away or `expire` drops it."""

    def __init__(self, window: float) -> None:
        self._window = window
        self._stories = OrderedDict[int, tuple[float, Story]]()  # by when each was last joined
        self._merged_into: dict[int, int] = {}
        self._keywords = KeywordIndex[int](MAX_BLENDED_KEYWORDS)
        self._embeddings = EmbeddingIndex()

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
        self._keywords.put(story.id, story_keywords(story), story.size, story.span)
        if story.embedding and story.language is not None:
            self._embeddings.put(story.id, story.embedding, story.language, story.span)

    def discard(self, story_id: int) -> None:
        _, story = self._stories.pop(story_id)
        self._keywords.discard(story_id)
        self._embeddings.discard(story_id)
        for merged in story.merged:
            self._merged_into.pop(merged, None)

    def expire(self, before: float) -> None:
        """Drop the stories that no article has arrived for since this time."""
        while self._stories and (oldest := next(iter(self._stories.values())))[0] < before:
            self.discard(oldest[1].id)

    def forget_embeddings(self) -> None:
        """Drop every story's embedding and language, for when the encoder changes. Keywords are kept."""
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
        """Return the story that an article joins, or None if it should start a new one.

        It is the best match by `_match_words`, unless a story in another language is clearly nearer by
        embedding.
        """
        within = self.reach(article.time, article.time)
        found = self._match_words(article, within)
        if article.embedding is None or article.language is None:
            return found
        ids = self._embeddings.search(article.embedding, article.language, within, _EMBEDDING_CANDIDATES)
        if not ids:
            return found
        stories = [self._stories[story_id][1] for story_id in ids]
        cosines = embedding_cosines(article.embedding, stories)
        best, *others = sorted(range(len(stories)), key=lambda at: -cosines[at])
        if found and found.story.id == ids[best]:
            return found
        to_beat = max(
            _TRANSLATION_THRESHOLD, _TRANSLATION_MARGIN + _mean_of_next([cosines[at] for at in others])
        )
        if found and found.story.embedding:
            to_beat = max(to_beat, *embedding_cosines(article.embedding, [found.story]))
        if cosines[best] > to_beat:
            return Match(stories[best], score=min(cosines[best], 1))
        return found

    def splinter_of(self, story: Story, article: Article) -> Story | None:
        """Return another story about the same event as `story`, which `article` has just joined, or None."""
        nearest = self._nearest(story_keywords(story), self.reach(*story.span), article)
        if others := [neighbour for neighbour in nearest if neighbour.story.id != story.id]:
            lead = others[0].similarity - _mean_of_next([other.similarity for other in others[1:]])
            if lead * _cohesion(story, article) >= _MERGE_THRESHOLD:
                return others[0].story
        return None

    def _nearest(self, keywords: Keywords, within: Span, article: Article) -> list[_Neighbour]:
        """Return the stories nearest to the keywords that overlap the time span `within`, best first.

        `article` is used only for its length, which decides how much each story's cohesion counts.
        """
        found = []
        for story_id, cosine in self._keywords.search(keywords, _CANDIDATES, _MAX_POSTINGS, within):
            story = self._stories[story_id][1]
            found.append(_Neighbour(story, cosine, similarity=cosine * _cohesion(story, article)))
        return sorted(found, key=lambda neighbour: -neighbour.similarity)

    def _match_words(self, article: Article, within: Span) -> Match | None:
        """Return the nearest story by keywords, if it is near enough and stands out from the next ones."""
        others = self._nearest(article.keywords, within, article)
        if not others or (article.embedding is None and others[0].similarity < _THRESHOLD):
            return None
        bonuses = _embedding_bonuses(article, others)
        totals = [other.similarity + bonus for other, bonus in zip(others, bonuses, strict=True)]
        at = max(range(len(others)), key=lambda at: totals[at] * others[at].story.size ** _MOMENTUM)
        best = others.pop(at)
        if totals[at] - _margin(article, best.story, others) < _THRESHOLD:
            return None
        contested = bool(others) and others[0].similarity >= _THRESHOLD
        return Match(best.story, score=min(best.cosine, 1), contested=contested)


def _by_length(article: Article, of_snippet: float, of_full_article: float) -> float:
    """Return one value for a snippet, another for a full article, and one between them for the rest."""
    least, most = _LENGTHS
    share = min(max(len(article.keywords.keys) - least, 0) / (most - least), 1)
    return of_snippet + share * (of_full_article - of_snippet)


def _cohesion(story: Story, article: Article) -> float:
    """Return the factor that turns a cosine with a story's profile into the mean cosine with its articles.

    A profile of mixed articles is nearer to their whole theme than any of them is, and would draw it in.
    Snippets of one event share too few words for that mean, so for them this is 1.
    """
    return 1.0 if story.size == 1 else float(story.cohesion ** _by_length(article, 0, 1))


def _margin(article: Article, story: Story, others: list[_Neighbour]) -> float:
    """Return the amount to subtract from an article's similarity to `story`, before the threshold applies.

    It estimates the similarity that is due to genre or theme, from the runners-up in `others`. A report full
    of numbers, such as a company's earnings, is near to every story of its kind, and a long article is near
    to every story on its theme. The larger of the two estimates is returned.

    In the estimate for theme, runners-up that are much smaller than `story` count less. They are often its
    splinters, and would otherwise keep articles from joining it.
    """
    of_kind = _mean_of_next([other.similarity for other in others])
    of_theme = _mean_of_next(
        [other.similarity * min(other.story.size / (_SPLINTER_SHARE * story.size), 1) for other in others]
    )
    return max(
        float(np.interp(article.number_share, _NUMBER_SHARES, (0, _KIND_MARGIN * of_kind))),
        _by_length(article, 0, of_theme + _BACKGROUND * min(_SMALL / story.size, 1)),
    )


def _embedding_bonuses(article: Article, nearest: list[_Neighbour]) -> list[float]:
    """Return the amount, positive or negative, that embeddings add to each story's keyword similarity.

    It is a weight times the embedding cosine less a neutral cosine, or 0 if either embedding is missing. The
    neutral cosine rises with those of the next stories, since all cosines are high for formulaic texts, and
    with some encoders for any texts. A long article's embedding shows its theme more than its event, so half
    of its weight is in proportion to the keyword similarity.
    """
    bonuses = [0.0] * len(nearest)
    embedded = [at for at, neighbour in enumerate(nearest) if neighbour.story.embedding]
    if article.embedding is None or not embedded:
        return bonuses
    cosines = embedding_cosines(article.embedding, [nearest[at].story for at in embedded])
    by_place = {
        at: cosine * _cohesion(nearest[at].story, article) ** _EMBEDDING_COHESION
        for at, cosine in zip(embedded, cosines, strict=True)
    }
    best = max(embedded, key=lambda at: nearest[at].similarity + _EMBEDDING_WEIGHT * by_place[at])
    neutral = _by_length(article, *_NEUTRAL_COSINES)
    neutral += _MULTILINGUAL_OFFSET * (article.language is not None)
    if others := sorted((by_place[at] for at in embedded if at != best), reverse=True)[:_NEXT]:
        neutral = max(neutral, sum(others) / len(others) + _by_length(article, _EMBEDDING_MARGIN, 0))
    for at, cosine in by_place.items():
        of_full_article = (_EMBEDDING_WEIGHT + nearest[at].similarity / neutral) / 2
        bonuses[at] = _by_length(article, _EMBEDDING_WEIGHT, of_full_article) * (cosine - neutral)
    return bonuses


def _mean_of_next(similarities: list[float]) -> float:
    """Return the mean of the first `_NEXT`, in which a missing one counts as 0."""
    return sum(similarities[:_NEXT]) / _NEXT
