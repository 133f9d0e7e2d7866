"""Clustering beside TF-IDF with k-means and BERTopic, on 100,000 articles, and beside categories.

python -m benchmarks.clusters CORPORA_FOLDER    (BERTopic takes part where it is installed)
python -m benchmarks.clusters CORPORA_FOLDER methods    (every method of the catalogue)
python -m benchmarks.clusters CORPORA_FOLDER pictures    (the tree and the map of 100,000 articles)
"""

import importlib.util
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.corpora import read
from classmark.messages import catalogue
from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.clusters.scorer import ClusterScorer
from classmark_engine.clusters.training import train_clusters
from classmark_engine.contract import Dataset, Scorer, Trained, TrainingConfig
from classmark_engine.encoder.model import choose_encoder

CORPORA = [("bbc", "train"), ("20newsgroups", "test"), ("ag_news", "test")]
MANY = 100_000


def train(texts: list[str], count: int | None, profile: str = "fast", **choices: Any) -> Trained:
    ids = list(map(str, range(len(texts))))
    return train_clusters(
        Dataset(documents=texts, ids=ids), TrainingConfig(clusters=count, profile=profile, **choices)
    )


def themes(trained: Trained) -> list[int]:
    theme_of = dict(zip(trained.model["ids"], trained.model["themes"]["ids"], strict=True))
    return [theme_of[cluster] for cluster in trained.validation["members"]]


def tfidf_kmeans(texts: list[str], count: int) -> Any:
    matrix = TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=2).fit_transform(texts)
    return KMeans(count, n_init=10, random_state=0).fit_predict(matrix)


def embed(texts: list[str]) -> Any:
    encoder = choose_encoder("accurate")
    assert encoder
    return encoder.embed(texts)


def bertopic(texts: list[str], count: int) -> Any:
    """With k-means in place of HDBSCAN, which leaves no outliers and scores higher than `nr_topics`."""
    from bertopic import BERTopic

    model = BERTopic(hdbscan_model=KMeans(count, n_init=10, random_state=0))
    model.umap_model.random_state = 0
    return model.fit_transform(texts, embed(texts))[0]


METHODS: dict[str, Callable[[list[str], int], Any]] = {
    "fast": lambda texts, count: train(texts, count).validation["members"],
    "fast, not told the count": lambda texts, _: train(texts, None).validation["members"],
    "fast, its themes": lambda texts, _: themes(train(texts, None)),
    "TF-IDF with k-means": tfidf_kmeans,
    "accurate": lambda texts, count: train(texts, count, "accurate").validation["members"],
    "accurate, not told the count": lambda texts, _: train(texts, None, "accurate").validation["members"],
    "BERTopic": bertopic,
}


def peak() -> float:
    """This process's most memory so far, in MiB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(method: str, texts: list[str], labels: Sequence[str]) -> str:
    """Runs once untimed, so that loading and compiling are left out."""
    METHODS[method](texts[:5000], len(set(labels)))
    start = time.process_time()
    found = METHODS[method](texts, len(set(labels)))
    seconds = time.process_time() - start
    nmi = normalized_mutual_info_score(labels, found)
    return f"  {method:30} NMI {nmi:.3f} {len(set(found)):4} clusters {seconds:6.1f} CPU s {peak():6.0f} MiB"


def in_own_process(method: str, texts: list[str], labels: Sequence[str]) -> str:
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(measure, (method, texts, labels))


def labelled(corpora: Path, name: str, part: str) -> tuple[list[str], list[str]]:
    rows = read(corpora, name, part)
    return [row["text"] for row in rows], [row["labels"][0] for row in rows]


def spliced(texts: list[str], labels: list[str]) -> tuple[list[str], list[str]]:
    """Many different articles, each from the halves of two with the same label."""
    generator = random.Random(0)
    pools: dict[str, list[str]] = {label: [] for label in labels}
    for text, label in zip(texts, labels, strict=True):
        pools[label].append(text)
    chosen = generator.choices(labels, k=MANY)
    halves = (generator.sample(pools[label], 2) for label in chosen)
    return [one[: len(one) // 2] + other[len(other) // 2 :] for one, other in halves], chosen


def documents_a_second(scorer: Scorer, texts: list[str]) -> float:
    rates = []
    for _ in range(5):
        start = time.process_time()
        scorer.assign(texts)
        rates.append(len(texts) / (time.process_time() - start))
    return max(rates)


def compare_with_categories(texts: list[str], labels: list[str]) -> str:
    clusters = train(texts, len(set(labels)))
    categories = train_categories(texts, [[label] for label in labels])
    ours = documents_a_second(ClusterScorer(clusters.vectorizer, clusters.model), texts)
    theirs = documents_a_second(CategoryScorer(categories.vectorizer, categories.model), texts)
    return f"  fast assigns {ours:,.0f} documents a CPU second, {ours / theirs:.2f} times what categories do"


def compare_methods(corpora: Path) -> None:
    """Each is told the count, learns from a training split, and assigns the test split."""
    splits = {
        name: (labelled(corpora, name, "train"), labelled(corpora, name, "test")) for name, _ in CORPORA
    }
    train(splits["bbc"][0][0], None, method="lda")  # compiles
    for method in catalogue.METHODS["clusters"]:
        print(method)
        for name, ((texts, labels), (new_texts, new_labels)) in splits.items():
            start = time.process_time()
            trained = train(texts, len(set(labels)), method=method)
            middle = time.process_time()
            answers = ClusterScorer(trained.vectorizer, trained.model).assign(new_texts)
            rate = len(answers) / (time.process_time() - middle)
            found = [answer.cluster and answer.cluster["id"] for answer in answers]
            nmi = normalized_mutual_info_score(new_labels, found)
            print(
                f"  {name:14} NMI {nmi:.3f} {len(set(found)):3} clusters {middle - start:5.1f} CPU s "
                f"{rate:8,.0f} documents a CPU second",
                flush=True,
            )


def draw_pictures(corpora: Path) -> None:
    texts, labels = spliced(*labelled(corpora, "20newsgroups", "train"))
    corpus = Corpus(list(map(str, range(MANY))), texts, [[label] for label in labels])
    largest = {"of": "documents", "count": 2000}
    for name, options in [("tree", {}), ("map", {}), ("tree", largest), ("map", {"count": 5000})]:
        start = time.process_time()
        lookup.find("analyses.types", name).run(corpus, **options)
        print(f"{name} {options}: {time.process_time() - start:.1f} CPU s, {peak():.0f} MiB so far")


def compare_with_peers(corpora: Path) -> None:
    methods = list(METHODS)
    if not importlib.util.find_spec("bertopic"):
        methods.remove("BERTopic")
        print("BERTopic is not installed, and is left out.")
    print("Embeddings are computed beforehand, once for all methods.")
    for name, part in CORPORA:
        texts, labels = labelled(corpora, name, part)
        embed(texts)
        print(f"{name} {part}, {len(texts):,} documents")
        for method in methods:
            print(in_own_process(method, texts, labels), flush=True)
        print(compare_with_categories(texts, labels))
    print(f"{MANY:,} articles spliced from 20newsgroups")
    print(in_own_process("fast", *spliced(*labelled(corpora, "20newsgroups", "train"))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("CLASSMARK_ENCODER_CACHE", cache)
        parts = {"peers": compare_with_peers, "methods": compare_methods, "pictures": draw_pictures}
        parts[sys.argv[2] if sys.argv[2:] else "peers"](Path(sys.argv[1]))
