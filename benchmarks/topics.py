"""Topics beside scikit-learn's and tomotopy's LDA, from the same texts to each topic's leading words.

python -m benchmarks.topics CORPORA_FOLDER           (tomotopy takes part where it is installed)
python -m benchmarks.topics CORPORA_FOLDER --scale   (time and memory on 100,000 documents)
"""

import argparse
import importlib.util
import multiprocessing
import random
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
import stopwordsiso
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from benchmarks.corpora import read
from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.types.topics import run
from classmark_engine.text.fields import body
from classmark_engine.topics.metrics import coherence

TOPICS, WORDS = 20, 10
TOKEN = r"[^\W_]+"
METHODS = lookup.names("topics.methods")


def classmark(method, texts):
    result = run(
        Corpus(list(map(str, range(len(texts)))), texts, [()] * len(texts)), method=method, count=TOPICS
    )
    return [[word["word"].lower() for word in topic["words"][:WORDS]] for topic in result["topics"]]


def vectorizer():
    """The usual preparation, with the long stop list that classmark uses, which helps LDA."""
    stops = sorted(word for word in stopwordsiso.stopwords("en") if word.isalpha())
    return CountVectorizer(token_pattern=r"\b[^\W\d_]{2,}\b", stop_words=stops, min_df=5, max_df=0.5)


def scikit_learn_lda(texts):
    words = vectorizer()
    model = LatentDirichletAllocation(TOPICS, random_state=0).fit(words.fit_transform(texts))
    return words.get_feature_names_out()[np.argsort(-model.components_)[:, :WORDS]].tolist()


def tomotopy_lda(texts):
    import tomotopy

    model, split = tomotopy.LDAModel(k=TOPICS, min_df=5, rm_top=30, seed=1), vectorizer().build_analyzer()
    for words in filter(None, map(split, texts)):
        model.add_doc(words)
    model.train(300, workers=1)
    return [[word for word, _ in model.get_topic_words(topic, WORDS)] for topic in range(TOPICS)]


def compare(corpora):
    rivals = {f"classmark {method}": partial(classmark, method) for method in METHODS}
    rivals["scikit-learn LDA"] = scikit_learn_lda
    if importlib.util.find_spec("tomotopy"):
        rivals["tomotopy LDA"] = tomotopy_lda
    print("| corpus | | NPMI | distinct words | CPU seconds |\n|---|---|---|---|---|")
    for name, part in (("20newsgroups", "train"), ("nips", "all")):
        texts = [body(row["text"]) for row in read(corpora, name, part)]
        reference = CountVectorizer(token_pattern=TOKEN, binary=True)
        uses = reference.fit_transform(texts).tocsc()
        classmark("lda", texts[:200])  # compiles
        for rival, find in rivals.items():
            started = time.process_time()
            topics = find(texts)
            seconds = time.process_time() - started
            columns = [[reference.vocabulary_[word] for word in topic] for topic in topics]
            score = np.mean([coherence(uses, topic) for topic in columns])
            distinct = len({word for topic in topics for word in topic})
            print(f"| {name} | {rival} | {score:.3f} | {distinct} | {seconds:.1f} |", flush=True)


def at_scale(corpora, method):
    """Each text's words are shuffled, so that no copy is cheap for being known as one."""
    names, generator = ("20newsgroups", "reuters", "bbc", "cfpb"), random.Random(0)
    sources = [row["text"] for name in names for row in read(corpora, name, "train")]
    texts = []
    for words in map(str.split, generator.choices(sources, k=100_000)):
        generator.shuffle(words)
        texts.append(" ".join(words))
    started = time.process_time()
    classmark(method, texts)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"| {method} | {time.process_time() - started:.0f} s | {peak:.1f} GB |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    threadpool_limits(1)
    if not arguments.scale:
        compare(arguments.corpora)
    for method in METHODS if arguments.scale else ():
        process = multiprocessing.get_context("fork").Process(
            target=at_scale, args=(arguments.corpora, method)
        )
        process.start()
        process.join()
