"""How well stories match events, and how stories and `similar` slow down as their index grows.

python -m benchmarks.stories CORPORA_FOLDER    the match with events
python -m benchmarks.stories                   the speed
"""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks.corpora import read
from classmark_engine.encoder.model import choose_encoder
from classmark_engine.similar import SimilarityIndex
from classmark_engine.stories.articles import Submitted
from classmark_engine.stories.embedding_index import EmbeddingIndex
from classmark_engine.stories.tracker import StoryTracker

CORPORA = (("news_events", False), ("basil", False), ("basil", True), ("google_news_stories", False))
WINDOW = 3 * 24 * 3600
DIMENSIONS = 384
BATCH = 200
SIZES = (10_000, 100_000)
TIMED = 2000
WORDS, VOCABULARY = 150, 2_000_000


def follow(
    tracker: StoryTracker, texts: list[str], times: list[float] | None = None
) -> tuple[list[int], list[bytes]]:
    """Feed texts to a tracker. Return each one's story id, and the records that were made."""
    stories, records = [], []
    for first in range(0, len(texts), BATCH):
        batch = texts[first : first + BATCH]
        articles = [
            Submitted(f"{row:016}", text, times[row] if times else 0.0)
            for row, text in enumerate(batch, first)
        ]
        answers, record, _, _ = tracker.assign(articles, 0)
        stories += [answer.cluster["id"] for answer in answers if answer.cluster]
        records.append(record)
    return stories, records


def made_up_articles(count: int, seed: int) -> list[str]:
    """Words of Zipf's law, less the commonest hundred, as in articles without their stop words."""
    ranks = np.exp(np.random.default_rng(seed).uniform(np.log(100), np.log(VOCABULARY), (count, WORDS)))
    return [" ".join(f"w{rank}" for rank in row.tolist()) for row in ranks.astype(int)]


def b_cubed(events: Sequence[Hashable], stories: Sequence[int]) -> float:
    """Return the B-cubed F1 score of the stories, where 1 is a perfect match with the events."""
    both = Counter(zip(events, stories, strict=True))
    in_event, in_story = Counter(events), Counter(stories)
    precision = sum(count**2 / in_story[story] for (_, story), count in both.items()) / len(events)
    recall = sum(count**2 / in_event[event] for (event, _), count in both.items()) / len(events)
    return 2 * precision * recall / (precision + recall)


def quality(corpora: Path) -> Iterator[str]:
    """Yield, for each corpus and profile, how well the stories match the events."""
    for name, dated in CORPORA:
        rows = sorted(read(corpora, name, "all"), key=lambda row: row.get("date", ""))
        texts, events = [row["text"] for row in rows], [row["labels"][0] for row in rows]
        times = [datetime.fromisoformat(row["date"]).timestamp() for row in rows] if dated else None
        for profile in ("fast", "accurate"):
            found, records = follow(StoryTracker(WINDOW, choose_encoder(profile)), texts, times)
            nmi, ari = normalized_mutual_info_score(events, found), adjusted_rand_score(events, found)
            yield (
                f"{name}{' with dates' * dated}, {profile}: B-cubed {b_cubed(events, found):.3f}, "
                f"NMI {nmi:.3f}, ARI {ari:.3f}, {len(set(found))} stories for {len(set(events))} events, "
                f"{sum(map(len, records)) / len(texts):.0f} bytes of log an article"
            )
    found, _ = follow(StoryTracker(WINDOW), [row["text"] for row in read(corpora, "reuters", "test")])
    yield f"reuters, fast: the largest story has {max(Counter(found).values())} of {len(found):,} articles"


def across_languages() -> Iterator[str]:
    """Yield the time that it takes to search the embeddings of the stories in other languages."""
    embeddings = np.random.default_rng(0).integers(-127, 128, (max(SIZES), DIMENSIONS), np.int8)
    index = EmbeddingIndex()
    for story, embedding in enumerate(embeddings):
        index.put(story, embedding.tobytes(), "en", (0, 0))
    queries = embeddings[:BATCH].astype(np.float32)
    for language in ("de", "en"):
        index.search(queries[0], language, (0, 0), 32)  # compiles it
        start = time.process_time()
        for query in queries:
            index.search(query, language, (0, 0), 32)
        each = (time.process_time() - start) / len(queries)
        yield f"{len(embeddings):,} stories in en, searched for an article in {language}: {each * 1e6:.0f} us"


def scaling() -> Iterator[str]:
    """Yield the time and memory of stories and of `similar` at each size."""
    arrivals = made_up_articles(TIMED, 0)
    for size in SIZES:
        texts = made_up_articles(size, 1)
        before = mebibytes()
        tracker = StoryTracker(WINDOW)
        stories, records = follow(tracker, texts)
        held, start = mebibytes() - before, time.process_time()
        follow(tracker, arrivals)
        each, start = (time.process_time() - start) / TIMED, time.process_time()
        successor = StoryTracker(WINDOW)
        for record in records:
            successor.apply(record)
        yield (
            f"{len(set(stories)):,} live stories: {each * 1e6:.0f} us an article, {held:.0f} MiB with the "
            f"log, rebuilt in {time.process_time() - start:.1f} s"
        )

        before, start = mebibytes(), time.process_time()
        neighbours = SimilarityIndex()
        neighbours.add(list(map(str, range(size))), texts)
        held, built, start = mebibytes() - before, time.process_time() - start, time.process_time()
        neighbours.nearest(arrivals, 5)
        each = (time.process_time() - start) / TIMED
        yield f"similar among {size:,}: {each * 1e6:.0f} us a search, {held:.0f} MiB, built in {built:.1f} s"


def mebibytes() -> float:
    return float(psutil.Process().memory_info().rss / 2**20)


if __name__ == "__main__":
    parts = (quality(Path(sys.argv[1])),) if sys.argv[1:] else (scaling(), across_languages())
    for line in itertools.chain(*parts):
        print(line, flush=True)
