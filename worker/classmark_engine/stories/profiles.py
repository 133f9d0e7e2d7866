"""A story's profile: the running mean of its articles' keywords and embeddings, and how it changes."""

import math

import numpy as np
from msgspec.structs import replace

from classmark_engine.arrays import Floats
from classmark_engine.stories.articles import Article
from classmark_engine.stories.embedding_index import quantize
from classmark_engine.stories.record import Story
from classmark_engine.text.keywords import Keywords, blend_keywords

_MEMORY = 5  # articles that a running mean reflects
_MAX_MERGED = 100  # ids that a story goes on listing


def story_of(article: Article, story_id: int) -> Story:
    """Return a story of this one article, without a name yet."""
    return Story(
        id=story_id,
        name="",
        size=1,
        keys=article.keywords.keys.tobytes(),
        weights=article.keywords.weights.tobytes(),
        embedding=b"" if article.embedding is None else quantize(article.embedding).tobytes(),
        articles=1,
        span=(article.time, article.time),
        language=article.language,
    )


def combined(story: Story, other: Story, cosine: float) -> Story:
    """Return `story` with the articles of `other` too. `cosine` is that of their keywords."""
    share = max(other.size / (story.size + other.size), min(other.size, _MEMORY / 2) / _MEMORY)
    keywords = blend_keywords(story_keywords(story), story_keywords(other), share)
    # The length of the weighted sum of two vectors, by the law of cosines.
    own, added = (1 - share) * story.cohesion, share * other.cohesion
    embedding = story.embedding or other.embedding
    if story.embedding and other.embedding:
        embedding = quantize((1 - share) * story_embedding(story) + share * story_embedding(other)).tobytes()
    return replace(
        story,
        size=story.size + other.size,
        keys=keywords.keys.tobytes(),
        weights=keywords.weights.tobytes(),
        embedding=embedding,
        articles=story.articles + other.articles,
        cohesion=math.sqrt(own * own + added * added + 2 * own * added * cosine),
        span=(min(story.span[0], other.span[0]), max(story.span[1], other.span[1])),
        language=other.language if story.language is None else story.language,
    )


def with_merged(story: Story, ids: tuple[int, ...]) -> Story:
    """Return the story with more ids among those that have become part of it."""
    return replace(story, merged=tuple(dict.fromkeys(story.merged + ids))[-_MAX_MERGED:])


def story_keywords(story: Story) -> Keywords:
    return Keywords(np.frombuffer(story.keys, np.uint32), np.frombuffer(story.weights, np.uint8))


def story_embedding(story: Story) -> Floats:
    """Return the story's mean embedding at unit length."""
    mean = np.frombuffer(story.embedding, np.int8).astype(np.float32)
    return mean / math.sqrt(mean @ mean)
