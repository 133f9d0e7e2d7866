"""Puts each article into the running story of its event, or starts one."""

import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from classmark_engine.contract import Answer, Membership
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.stories.copies import Originals, minhash_sketches
from classmark_engine.stories.record import Change, Original, Story, decode, encode
from classmark_engine.text.fields import body
from classmark_engine.text.keyword_index import KeywordIndex
from classmark_engine.text.keywords import MAX_KEYWORDS, Keywords, blend_keywords, extract_keywords

# The least score to join a story, for a snippet and for a full article: long texts on one theme
# have much in common even when their events differ.
_THRESHOLDS_BY_WORDS, _THRESHOLDS_WITH_EMBEDDING = (0.135, 0.24), (0.265, 0.43)
# Until the window holds enough articles to tell common words from rare ones, shared words count for less.
_CAUTION, _ENOUGH_ARTICLES = 0.5, 100
_SNIPPET = 32  # keywords
_MOMENTUM = 0.1  # a story's size to this power favours it over a splinter that is nearly as close
_MEMORY = 8  # articles that a story's running mean reflects
_CANDIDATES, _EFFORT = 8, 512
_NAME_LENGTH = 80
_NO_STORY = Story(id=0, name="", size=0, keys=b"", weights=b"", embedding=b"")

_Embedding = NDArray[np.float32]


class StoryTracker:
    """Clusters a stream of articles into stories, which end `window` seconds after they were last joined.

    Articles are compared by their keywords and, given an `encoder`, by their embeddings too. The state is a
    function of the records of the last `window` seconds, and of the newest one.
    `free_id` is the id that the next story gets.
    """

    def __init__(self, window: float, encoder: Encoder | None = None) -> None:
        self.window = window
        self._encoder = encoder
        self._time = -math.inf
        self.free_id = 1
        self._stories = OrderedDict[int, tuple[float, Story]]()  # by when each was last joined
        self._index = KeywordIndex[int](MAX_KEYWORDS)
        self._originals = Originals()

    def assign(
        self, documents: Sequence[Content], ids: Sequence[str], now: float
    ) -> tuple[list[Answer], bytes]:
        """Put each article into a story. Return the answers, and the record of what they changed."""
        self._advance(now)
        answers, originals = [], []
        joined: dict[int, Story] = {}
        for id_, (text, keywords, sketch, embedding) in zip(ids, self._read(documents), strict=True):
            if copied := self._originals.find_original(sketch):
                story, score = self._stories[copied.story][1], 1.0
            else:
                story, score = self._join(keywords, embedding) or self._start(keywords, embedding)
                originals.append(Original(id_, story.id, sketch))
                self._originals.add(originals[-1], self._time)
            if not story.name:  # it is new, or the article that named it has been erased
                story = msgspec.structs.replace(story, name=_headline(text), named_by=id_)
            self._store(story)
            joined.pop(story.id, None)
            joined[story.id] = story
            answers.append(_answer(id_, story, score, copied))
        return answers, encode(self._time, self.free_id, Change(list(joined.values()), originals))

    def peek(self, documents: Sequence[Content], ids: Sequence[str], now: float) -> list[Answer]:
        """Answer with the story that each would join, changing none. One that would start one is unsure."""
        self._advance(now)
        answers = []
        for id_, (_, keywords, sketch, embedding) in zip(ids, self._read(documents), strict=True):
            copied = self._originals.find_original(sketch)
            found = (self._stories[copied.story][1], 1.0) if copied else self._join(keywords, embedding)
            answers.append(_answer(id_, *(found or (_NO_STORY, 0.0)), copied))
        return answers

    def apply(self, record: bytes) -> None:
        """Replay a record of any process. Records must come in the order in which they were made."""
        time, free_id, change = decode(record)
        self.free_id = max(self.free_id, free_id)
        self._advance(time)
        for story in change.stories:
            self._store(story)
        for original in change.originals:
            self._originals.add(original, self._time)

    def _read(self, documents: Sequence[Content]) -> Iterator[tuple[str, Keywords, bytes, _Embedding | None]]:
        texts = list(map(body, documents))
        embeddings = self._encoder.embed(documents) if self._encoder else [None] * len(texts)
        return zip(texts, extract_keywords(texts), minhash_sketches(texts), embeddings, strict=True)

    def _advance(self, now: float) -> None:
        """Move the clock on, and end the stories that have left the window."""
        self._time = max(self._time, now)  # another worker's clock may have been ahead
        oldest = self._time - self.window
        self._originals.expire(oldest)
        while self._stories and next(iter(self._stories.values()))[0] < oldest:
            self._index.discard(self._stories.popitem(last=False)[0])

    def _store(self, story: Story) -> None:
        self._stories[story.id] = self._time, story
        self._stories.move_to_end(story.id)
        self._index.put(story.id, _keywords(story), story.size)

    def _join(self, keywords: Keywords, embedding: _Embedding | None) -> tuple[Story, float] | None:
        """Return the best story that is near enough, with the article added, and the article's score."""
        length = max(len(keywords.keys) - _SNIPPET, 0) / (MAX_KEYWORDS - _SNIPPET)
        caution = 1 + _CAUTION / (1 + len(self._originals) / _ENOUGH_ARTICLES)
        matches = []
        for id_, cosine in self._index.search(keywords, _CANDIDATES, _EFFORT):
            story, score, thresholds = self._stories[id_][1], cosine / caution, _THRESHOLDS_BY_WORDS
            if embedding is not None and story.embedding:
                score, thresholds = (
                    (score + float(embedding @ _embedding(story))) / 2,
                    _THRESHOLDS_WITH_EMBEDDING,
                )
            if score >= thresholds[0] + length * (thresholds[1] - thresholds[0]):
                matches.append((story, score))
        if not matches:
            return None
        story, score = max(matches, key=lambda match: match[1] * match[0].size ** _MOMENTUM)
        share = 1 / min(story.size + 1, _MEMORY)
        if embedding is not None and story.embedding:
            embedding = share * embedding + (1 - share) * _embedding(story)
        return _grown(story, blend_keywords(_keywords(story), keywords, share), embedding), score

    def _start(self, keywords: Keywords, embedding: _Embedding | None) -> tuple[Story, float]:
        self.free_id += 1
        return _grown(msgspec.structs.replace(_NO_STORY, id=self.free_id - 1), keywords, embedding), 1.0


def _answer(id_: str, story: Story, score: float, copied: Original | None) -> Answer:
    cluster = Membership(id=story.id, name=story.name, score=round(score, 4))
    original = copied.id if copied and copied.id != id_ else None  # sent again, it is no copy
    return Answer(bool(story.keys), cluster=cluster, duplicate_of=original)


def _grown(story: Story, keywords: Keywords, embedding: _Embedding | None) -> Story:
    """The story with one more article, and with these as its mean keywords and embedding."""
    quantized = (
        b""
        if embedding is None
        else np.rint(embedding * (127 / abs(embedding).max())).astype(np.int8).tobytes()
    )
    return msgspec.structs.replace(
        story,
        size=story.size + 1,
        keys=keywords.keys.tobytes(),
        weights=keywords.weights.tobytes(),
        embedding=quantized,
    )


def _keywords(story: Story) -> Keywords:
    return Keywords(np.frombuffer(story.keys, np.uint32), np.frombuffer(story.weights, np.uint8))


def _embedding(story: Story) -> _Embedding:
    mean = np.frombuffer(story.embedding, np.int8).astype(np.float32)
    return mean / math.sqrt(mean @ mean)


def _headline(text: str) -> str:
    line = " ".join(text.lstrip().partition("\n")[0][: 2 * _NAME_LENGTH].split())
    if len(line) > _NAME_LENGTH:
        line = line[:_NAME_LENGTH].rsplit(" ", 1)[0] + "…"
    return line.encode(errors="replace").decode()
