"""Both profiles beside scikit-learn's pipeline and fastText on every labelled corpus, in CPU time.

Each cell has test accuracy (micro F1 with several labels a document), seconds to train, and documents a
second. The peers read a page's visible text. Unset CLASSMARK_ENCODER_CACHE to time `accurate` from cold.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from threadpoolctl import threadpool_limits

from benchmarks.corpora import read
from benchmarks.engine import timed
from benchmarks.peers import rivals, scikit_learn_pipeline
from classmark_engine import Categorizer
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.extraction import NoContent, extract
from classmark_engine.page import Page

UNSPACED = ("_zh", "_th")
RARE = {
    "20newsgroups": ["comp.graphics", "rec.autos", "soc.religion.christian"],
    "ag_news": ["Business", "World"],
    "thucnews_zh": ["finance", "politics", "sports"],
}


def content(row):
    """Return a corpus row as the engine reads it: its text, or the fields of its page."""
    if "html" not in row:
        return row["text"]
    url = row.get("url", "")
    try:
        return extract(row["html"], url)
    except NoContent:
        return Page(url=url)


def visible(document):
    """Return the text that the peers read."""
    return document if isinstance(document, str) else f"{document.title}\n{document.text}\n{document.rest}"


def calibration(model, documents, truth):
    """Return the calibration error in 15 bins, and what perfect scores would show on a test of this size."""
    found = model.predict_proba(documents)
    scores, right = found.max(axis=1), model.classes_[found.argmax(axis=1)] == truth
    bins = np.minimum(scores * 15, 14).astype(int)
    by_chance = np.random.default_rng(0).random((200, len(scores))) < scores
    errors = [np.abs(np.bincount(bins, scores - hits)).sum() / len(scores) for hits in [right, *by_chance]]
    return f"{errors[0]:.1%}, if perfect {np.mean(errors[1:]):.1%}"


def ok_figures(model, documents, labels):
    """Return the share of answers that are `ok`, and the share of their labels that are right."""
    answers = model.scorer_.assign(documents)
    pairs = zip(answers, labels, strict=True)
    right = [label in true for answer, true in pairs for label in answer.labels]
    return f"{np.mean([answer.sure for answer in answers]):.1%} ok, {np.mean(right):.1%} right"


def compare(corpora, name, profiles):
    """Return the cells of one corpus's row."""
    parts = [read(corpora, name, part) for part in ("train", "test")]
    documents = [list(map(content, rows)) for rows in parts]
    labels = [[row["labels"] for row in rows] for rows in parts]
    if multi_label := any(len(given) > 1 for given in labels[0]):
        known, truth = map(MultiLabelBinarizer().fit(labels[0]).transform, labels)
    else:
        known, truth = (np.ravel(part) for part in labels)

    def cell(model, train, test):
        fit = timed(model.fit, train, known)[0]
        seconds, found = timed(model.predict, test)
        return (
            f"{100 * f1_score(truth, found, average='micro'):5.1f} {fit:6.1f} s {len(test) / seconds:8,.0f}/s"
        )

    models = list(map(Categorizer, profiles))
    cells = [cell(model, *documents) for model in models]
    texts = [list(map(visible, part)) for part in documents]
    peers = rivals(unspaced=name.endswith(UNSPACED), multi_label=multi_label)
    cells += [cell(peer, *texts) for peer in peers.values()]
    true = [list(map(str, np.flatnonzero(row))) for row in truth] if multi_label else labels[1]
    cells.append(ok_figures(models[0], documents[1], true))
    return cells if multi_label else [*cells, calibration(models[0], documents[1], truth)]


def rare_recall(corpora, name, rare):
    """Print how well a category is found once it is cut to a hundredth of its training documents."""
    train, test = (read(corpora, name, part) for part in ("train", "test"))
    members = [row for row in train if rare in row["labels"]]
    train = [row for row in train if rare not in row["labels"]] + members[: len(members) // 100]
    wanted = np.array([rare in row["labels"] for row in test])
    share = len(members) // 100 / len(train)
    texts, labels, asked = (
        [row["text"] for row in train],
        [row["labels"] for row in train],
        [row["text"] for row in test],
    )
    trained = train_categories(texts, labels)
    answers = CategoryScorer(trained.vectorizer, trained.model).assign(asked)
    peer = scikit_learn_pipeline(unspaced=name.endswith(UNSPACED)).fit(texts, [first for first, *_ in labels])
    for title, found in {
        "ok, or unsure and in scores": np.array(
            [
                one.labels in ([], [rare]) and rare in [score["label"] for score in one.scores]
                for one in answers
            ]
        ),
        "ok": np.array([answer.labels == [rare] for answer in answers]),
        "scikit-learn": peer.predict(asked) == rare,
    }.items():
        recall, false = found[wanted].mean(), found[~wanted].mean()
        precision = share * recall / max(share * recall + (1 - share) * false, 1e-9)
        print(
            f"{name}, {len(members) // 100} of {rare}, {title}: recall {recall:.1%}, "
            f"false alarms {false:.1%}, precision at the training mix {precision:.1%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("names", nargs="*", help="only these corpora")
    parser.add_argument("--fast-only", action="store_true", help="leave out the sentence encoder")
    arguments = parser.parse_intermixed_args()
    profiles = ["fast"] if arguments.fast_only else ["fast", "accurate"]
    names = arguments.names or sorted(path.parent.name for path in arguments.corpora.glob("*/train.*"))
    Categorizer().fit(["compile", "first"], ["a", "b"]).predict(["compile"])
    print(
        " " * 13,
        *(
            f"{title:<25}"
            for title in [*profiles, *rivals(), "ok answers of fast", "calibration error of fast"]
        ),
        sep=" | ",
    )
    for name in names:
        print(f"{name:<13}", *compare(arguments.corpora, name, profiles), sep=" | ", flush=True)
    for name in names:
        for rare in RARE.get(name, []):
            rare_recall(arguments.corpora, name, rare)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
