"""How well stories match events, and how stories and `similar` slow down as their index grows.

python -m benchmarks.stories CORPORA_FOLDER
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks.corpora import read
from classmark_engine.encoder.model import choose_encoder
from classmark_engine.similar import SimilarityIndex
from classmark_engine.stories.articles import Submitted
from classmark_engine.stories.tracker import StoryTracker

BATCH = 200
SIZES = (10_000, 100_000)
TIMED = 2000
WORDS, VOCABULARY = 150, 2_000_000


def follow(tracker: StoryTracker, texts: list[str]) -> tuple[list[int], list[bytes]]:
    """Feed texts to a tracker. Return each one's story id, and the records that were made."""
    stories, records = [], []
    for first in range(0, len(texts), BATCH):
        batch = texts[first : first + BATCH]
        articles = [Submitted(f"{row:016}", text, 0.0) for row, text in enumerate(batch, first)]
        answers, record, _, _ = tracker.assign(articles, 0)
        stories += [answer.cluster["id"] for answer in answers if answer.cluster]
        records.append(record)
    return stories, records


def made_up_articles(count: int, seed: int) -> list[str]:
    """Words of Zipf's law, less the commonest hundred, as in articles without their stop words."""
    ranks = np.exp(np.random.default_rng(seed).uniform(np.log(100), np.log(VOCABULARY), (count, WORDS)))
    return [" ".join(f"w{rank}" for rank in row.tolist()) for row in ranks.astype(int)]


def quality(corpora: Path) -> Iterator[str]:
    """Yield, for each profile, how well stories match the events of the Google News corpus."""
    rows = read(corpora, "google_news_stories", "all")
    texts, events = [row["text"] for row in rows], [row["labels"][0] for row in rows]
    for profile in ("fast", "accurate"):
        found, records = follow(StoryTracker(1, choose_encoder(profile)), texts)
        nmi, ari = normalized_mutual_info_score(events, found), adjusted_rand_score(events, found)
        yield (
            f"{profile}: NMI {nmi:.3f}, ARI {ari:.3f}, {len(set(found))} stories for {len(set(events))} "
            f"events, {sum(map(len, records)) / len(texts):.0f} bytes of log an article"
        )


def scaling() -> Iterator[str]:
    """Yield the time and memory of stories and of `similar` at each size."""
    arrivals = made_up_articles(TIMED, 0)
    for size in SIZES:
        texts = made_up_articles(size, 1)
        before = mebibytes()
        tracker = StoryTracker(1)
        stories, records = follow(tracker, texts)
        held, start = mebibytes() - before, time.process_time()
        follow(tracker, arrivals)
        each, start = (time.process_time() - start) / TIMED, time.process_time()
        successor = StoryTracker(1)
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
    for lines in (quality(Path(sys.argv[1])), scaling()):
        for line in lines:
            print(line, flush=True)
