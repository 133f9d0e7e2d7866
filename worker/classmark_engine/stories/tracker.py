"""Puts each article into the running story of its event, or starts one, and records what changed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from classmark_engine.contract import Answer, Membership
from classmark_engine.encoder.model import Encoder, is_built_in
from classmark_engine.stories.articles import Article, Submitted, read_articles
from classmark_engine.stories.copies import Originals
from classmark_engine.stories.live import LiveStories
from classmark_engine.stories.naming import story_terms, with_typical_name
from classmark_engine.stories.profiles import combined, story_of, with_merged
from classmark_engine.stories.record import Change, Original, Story, decode, encode


class RequestedMerge(NamedTuple):
    """A merge of story `source` into `target` that is in the database, and that the tracker must still make.

    `name`, `named_by` and `articles` are the database's values for the target.
    """

    source: int
    target: int
    name: str
    named_by: str
    articles: int


class StorySummary(msgspec.Struct, gc=False):
    """What people are shown of a story that has been started or joined."""

    id: int
    name: str
    named_by: str
    terms: list[str] | None  # None if only copies joined it
    size: int
    first: float
    last: float


class Assignment(NamedTuple):
    """The answers for a group of articles, and the changes that they made to the stories."""

    answers: list[Answer]
    record: bytes
    stories: list[StorySummary]
    merges: list[tuple[int, int]]  # each earlier story that has been merged, and into which


class StoryTracker:
    """Clusters a stream of articles into stories.

    An article joins only a story that has an article within `window` seconds of its own time, and a story
    closes `window` seconds after its last article arrived. Articles are compared by their keywords and, given
    an `encoder`, by their embeddings too. `free_id` is the id that the next story gets.

    Each `assign` returns a record of its changes. To rebuild the state, `apply` the records of the last
    `window` seconds, or the newest record if there are none so recent.
    """

    def __init__(self, window: float, encoder: Encoder | None = None) -> None:
        self.window, self.encoder = window, encoder
        self.free_id = 1
        self._time = -math.inf
        self._live, self._originals = LiveStories(window), Originals()
        self._embedded_by = ""
        # The stories that the current `assign` changed, in order of their last change. Each id maps to the
        # story's latest new article that is not a copy, or to None.
        self._changed: dict[int, Article | None] = {}
        self._merges: dict[int, int] = {}
        self._first_new_id = 1

    @property
    def running_encoder(self) -> str:
        """The encoder of the running stories: `english`, `multilingual`, a fingerprint, or empty for none."""
        return self._embedded_by if len(self._live) else ""

    def assign(
        self, submitted: Sequence[Submitted], now: float, requested: Sequence[RequestedMerge] = ()
    ) -> Assignment:
        """Make the requested merges, then put each article into a story.

        The answers show the stories as they are after the last article, so that none names a story that one
        of the others has merged away.
        """
        self._advance(now)
        self._use_embeddings_of(_identity(self.encoder))
        self._changed, self._merges, self._first_new_id = {}, {}, self.free_id
        for merge in requested:
            self._merge_as_requested(merge)
        for merge in requested:  # only the database has counted the articles of stories that are closed
            if (story := self._live.get(merge.target)) and story.articles < merge.articles:
                self._store(replace(story, articles=merge.articles))
        placed, originals = [], []
        for article in read_articles(submitted, self.encoder):
            if copied := self._find_copied(article):
                story_id, score = self._add_copy(article, copied[1]), 1.0
            else:
                story_id, score = self._add(article)
            originals.append(Original(article.id, story_id, b"" if copied else article.sketch))
            self._originals.add(originals[-1], self._time)
            placed.append((article.id, story_id, score, copied[0] if copied else None))
        stories = {story_id: story for story_id in self._changed if (story := self._live.get(story_id))}
        # Point the articles at the surviving stories, since `merged` omits ids that were never published.
        if self._merges:
            originals = [replace(one, story=self._merges.get(one.story, one.story)) for one in originals]
            self._originals.replace_newest(originals, self._time)
        return Assignment(
            answers=[
                _answer(article_id, stories[self._merges.get(story_id, story_id)], score, original)
                for article_id, story_id, score, original in placed
            ],
            record=encode(
                self._time, self.free_id, Change(list(stories.values()), originals, self._embedded_by)
            ),
            stories=list(map(self._summary, stories.values())),
            merges=[
                (source, target) for source, target in self._merges.items() if source < self._first_new_id
            ],
        )

    def peek(self, submitted: Sequence[Submitted], now: float) -> list[Answer]:
        """Answer each article with the story that it would join, without adding it.

        An article that would start a new story gets an unsure answer, with the story id 0.
        """
        self._advance(now)
        answers = []
        for article in read_articles(
            submitted, self.encoder if _identity(self.encoder) == self._embedded_by else None
        ):
            if copied := self._find_copied(article):
                answers.append(_answer(article.id, copied[1], 1.0, copied[0]))
            elif match := self._live.match(article):
                answers.append(_answer(article.id, match.story, match.score, None))
            else:
                answers.append(Answer(sure=False, cluster=Membership(id=0, name="", score=0.0)))
        return answers

    def apply(self, record: bytes) -> None:
        """Replay a record of any process. Records must come in the order in which they were made."""
        time, free_id, change = decode(record)
        self.free_id = max(self.free_id, free_id)
        self._advance(time)
        self._use_embeddings_of(change.encoder or "")
        for story in change.stories:
            self._live.put(story, self._time)
        for original in change.originals:
            self._originals.add(original, self._time)

    def _advance(self, now: float) -> None:
        """Move the clock on, and close the stories that have left the window."""
        self._time = max(self._time, now)  # another worker's clock may have been ahead
        self._originals.expire(self._time - self.window)
        self._live.expire(self._time - self.window)

    def _use_embeddings_of(self, encoder: str) -> None:
        """Note which encoder makes the embeddings. Those of two encoders cannot be compared."""
        if encoder and encoder != self._embedded_by:
            self._live.forget_embeddings()
            self._embedded_by = encoder

    def _find_copied(self, article: Article) -> tuple[Original, Story] | None:
        """Return the article that this one copies, and its story.

        Return None if there is no such article in an open story within `window` seconds of this one's time.
        """
        earliest, latest = self._live.reach(article.time, article.time)
        for original in self._originals.find(article.sketch):
            story = self._story_of(original)
            if story and story.span[1] >= earliest and story.span[0] <= latest:
                return original, story
        return None

    def _story_of(self, original: Original) -> Story | None:
        return self._live.get(self._merges.get(original.story, original.story))

    def _is_counted(self, article: Article, story: Story) -> bool:
        """Return whether the story already has an article with this id, as when one is resent or edited."""
        earlier = self._originals.with_id(article.id)
        return earlier is not None and self._story_of(earlier) is story

    def _add_copy(self, article: Article, story: Story) -> int:
        span = min(story.span[0], article.time), max(story.span[1], article.time)
        if not self._is_counted(article, story):
            story = replace(story, articles=story.articles + 1, span=span)
        if not story.name:  # the article that named it has been erased
            story = with_typical_name(self._live, story, article)
        self._store(story)
        return story.id

    def _add(self, article: Article) -> tuple[int, float]:
        """Put an article that is no copy into a story, and return the story's id and the article's score."""
        match, story = self._live.match(article), story_of(article, self.free_id)
        if match:
            if self._is_counted(article, match.story):
                story = replace(story, articles=0)
            story = combined(with_typical_name(self._live, match.story, article), story)
        else:
            story = with_typical_name(self._live, story, article)
            self.free_id += 1
        self._store(story, article)
        if match and match.contested and (splinter := self._live.splinter_of(story, article)):
            self._merge(story, splinter, article)
        return story.id, match.score if match else 1.0

    def _merge(self, story: Story, splinter: Story, article: Article) -> None:
        """Make two stories one, under the older id and the larger one's name."""
        target, source = sorted([story, splinter], key=lambda one: one.id)
        larger = source if source.size > target.size and source.name else target
        merged = replace(combined(target, source), name=larger.name, named_by=larger.named_by)
        if source.id < self._first_new_id:  # a story started in this call was never published
            merged = with_merged(merged, (*source.merged, source.id))
        self._live.discard(source.id)
        self._changed.pop(source.id, None)
        self._merges = {old: target.id if new == source.id else new for old, new in self._merges.items()}
        self._merges[source.id] = target.id
        self._store(merged, article)

    def _merge_as_requested(self, merge: RequestedMerge) -> None:
        """Merge two stories, either of which may have closed. Repeating it changes nothing."""
        source, target = self._live.get(merge.source), self._live.get(merge.target)
        if source and target and source.id != target.id:
            story = with_merged(combined(target, source), (*source.merged, source.id))
        elif target:
            story = target
        elif source:
            story = replace(source, id=merge.target, name=merge.name, named_by=merge.named_by)
        else:
            return
        self._changed.pop(merge.source, None)
        self._store(with_merged(story, (merge.source,)))

    def _store(self, story: Story, article: Article | None = None) -> None:
        self._live.put(story, self._time)
        earlier = self._changed.pop(story.id, None)
        self._changed[story.id] = article or earlier

    def _summary(self, story: Story) -> StorySummary:
        article = self._changed[story.id]
        return StorySummary(
            id=story.id,
            name=story.name,
            named_by=story.named_by,
            terms=story_terms(self._live, story, article) if article else None,
            size=story.articles,
            first=story.span[0],
            last=story.span[1],
        )


def _identity(encoder: Encoder | None) -> str:
    if encoder is None:
        return ""
    return encoder.name if is_built_in(encoder.fingerprint) else encoder.fingerprint


def _answer(article_id: str, story: Story, score: float, copied: Original | None) -> Answer:
    cluster = Membership(id=story.id, name=story.name, score=round(score, 4))
    if story.merged:
        cluster["merged"] = list(story.merged)
    original = copied.id if copied and copied.id != article_id else None  # no copy of itself
    return Answer(bool(story.keys), cluster=cluster, duplicate_of=original)
