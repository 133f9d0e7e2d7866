"""A story's profile: the running mean of its articles' keywords and embeddings, and how it changes."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from classmark_engine.arrays import Floats
from classmark_engine.stories.articles import Article
from classmark_engine.stories.record import Story
from classmark_engine.text.keywords import Keywords, blend_keywords

_MEMORY = 10  # articles that a running mean reflects
_MAX_MERGED = 100  # how many ids of merged stories a story keeps


def story_of(article: Article, story_id: int) -> Story:
    """Return a story of this one article, without a name yet."""
    return Story(
        id=story_id,
        name="",
        size=1,
        keys=article.keywords.keys.tobytes(),
        weights=article.keywords.weights.tobytes(),
        embedding=b"" if article.embedding is None else _quantize(article.embedding),
        articles=1,
        span=(article.time, article.time),
        language=article.language,
    )


def combined(story: Story, other: Story) -> Story:
    """Return `story` with the articles of `other` too."""
    share = max(other.size / (story.size + other.size), min(other.size, _MEMORY / 2) / _MEMORY)
    keywords, cohesion = blend_keywords(
        story_keywords(story), (1 - share) * story.cohesion, story_keywords(other), share * other.cohesion
    )
    embedding = story.embedding or other.embedding
    if story.embedding and other.embedding:
        embedding = _quantize((1 - share) * _unit_embedding(story) + share * _unit_embedding(other))
    return replace(
        story,
        size=story.size + other.size,
        keys=keywords.keys.tobytes(),
        weights=keywords.weights.tobytes(),
        cohesion=cohesion,
        embedding=embedding,
        articles=story.articles + other.articles,
        span=(min(story.span[0], other.span[0]), max(story.span[1], other.span[1])),
        language=other.language if story.language is None else story.language,
    )


def with_merged(story: Story, ids: tuple[int, ...]) -> Story:
    """Return the story with `ids` added to `merged`, its list of the stories that were merged into it."""
    return replace(story, merged=tuple(dict.fromkeys(story.merged + ids))[-_MAX_MERGED:])


def story_keywords(story: Story) -> Keywords:
    return Keywords(np.frombuffer(story.keys, np.uint32), np.frombuffer(story.weights, np.uint8))


def embedding_cosines(embedding: Floats, stories: Sequence[Story]) -> list[float]:
    """Return the cosine of an embedding of unit length with each story's. They must all have one."""
    means = np.frombuffer(b"".join(story.embedding for story in stories), np.int8).reshape(len(stories), -1)
    cosines: list[float] = (means @ embedding / np.linalg.norm(means, axis=1)).tolist()
    return cosines


def _unit_embedding(story: Story) -> Floats:
    """Return the story's mean embedding at unit length."""
    mean = np.frombuffer(story.embedding, np.int8).astype(np.float32)
    return mean / math.sqrt(mean @ mean)


def _quantize(embedding: Floats) -> bytes:
    """Return an embedding's direction in signed bytes."""
    return np.asarray(np.rint(embedding * (127 / abs(embedding).max())), np.int8).tobytes()
