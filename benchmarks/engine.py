"""The engine beside scikit-learn's pipeline and fastText on long and short texts, in CPU time on one core."""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpora import read
from benchmarks.peers import rivals
from classmark_engine import Categorizer
from classmark_engine.text.tokenizer import batches, words

CORPORA = ("20newsgroups", "ag_news", "banking77", "sib200_en")
ROUNDS = 5


def timed(work, *arguments):
    """Call `work`, and return the CPU seconds that it took and its result."""
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def rate(work, texts):
    """Return the texts per CPU second of the best round."""
    return len(texts) / min(timed(work, texts)[0] for _ in range(ROUNDS))


def in_calls_of(size, work):
    def run(texts):
        for first in range(0, len(texts), size):
            work(texts[first : first + size])

    return run


def compare(corpora, corpus):
    """Print accuracy, training time and speed on one corpus."""
    (texts, labels), (tests, truth) = (
        ([row["text"] for row in rows], [row["labels"][0] for row in rows])
        for rows in (read(corpora, corpus, part) for part in ("train", "test"))
    )
    Categorizer().fit(texts[:200], labels[:200]).predict(tests[:10])  # compile
    models, figures = {"classmark": Categorizer()} | rivals(), {}
    for name, model in models.items():
        figures[name] = fit, speed = timed(model.fit, texts, labels)[0], rate(model.predict, tests)
        our_fit, our_speed = figures["classmark"]
        print(
            f"{name:<13} {np.mean(model.predict(tests) == truth):6.1%}"
            f"   fit {fit:5.1f} s   {speed:8,.0f} documents/s"
            f"   classmark fits {fit / our_fit:4.1f}x and predicts {our_speed / speed:4.1f}x as fast"
        )
    assign = models["classmark"].scorer_.assign
    for name, work in {
        "full answers, 256 a call": in_calls_of(256, assign),
        "full answers, 1 a call": in_calls_of(1, assign),
        "with explanations": in_calls_of(256, lambda batch: assign(batch, explain=True)),
        "the tokenizer alone": lambda texts: [len(words(batch).keys) for _, batch in batches(texts)],
    }.items():
        print(f"{name:<25} {rate(work, tests[:3000]):10,.0f} documents/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    for corpus in CORPORA:
        print(f"\n{corpus}")
        compare(parser.parse_args().corpora, corpus)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
