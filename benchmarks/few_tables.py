"""Prints the tables of a start from names, of the ready-made categories, and of labels across languages.

    python -m benchmarks.few_tables CORPORA_FOLDER [--tables names general languages]

Each cell has the test accuracy, the share of answers that are `ok`, and the share of those that are right.
"""

import argparse
from pathlib import Path

from benchmarks.corpora import read
from classmark_cli.inputs.descriptions import BUILT_IN_CATEGORIES, read_descriptions
from classmark_engine.categories.hierarchy import at_level
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig

FROM_NAMES = ("bbc", "ag_news", "masakhanews_fr", "thucnews_zh", "tnews_zh", "huffpost")
UNLABELLED, TESTED = 2000, 1000
LANGUAGES = ("en", "de", "fr", "zh", "th")
TOPICS = {  # SIB-200's topic for each of the ready-made categories that has one
    "science": "science/technology",
    "technology": "science/technology",
    "travel": "travel",
    "cars and transport": "travel",
    "politics": "politics",
    "war and diplomacy": "politics",
    "sport": "sports",
    "health": "health",
    "arts and entertainment": "entertainment",
    "games": "entertainment",
}


def train(labelled=(), unlabelled=(), **settings):
    trained = train_categories(
        [row["text"] for row in labelled],
        [row["labels"] for row in labelled],
        TrainingConfig(profile="accurate", **settings),
        unlabelled=[row["text"] for row in unlabelled],
    )
    return CategoryScorer(trained.vectorizer, trained.model)


def cell(scorer, rows, rename=str):
    """Return the three percentages for some rows. `rename` turns the model's label into the corpus's."""
    pairs = list(zip(scorer.assign([row["text"] for row in rows]), rows, strict=True))
    right = sum(rename(answer.scores[0]["label"]) in row["labels"] for answer, row in pairs)
    ok = [rename(answer.labels[0]) in row["labels"] for answer, row in pairs if answer.sure]
    return " / ".join(
        f"{share:.1%}" for share in (right / len(rows), len(ok) / len(rows), sum(ok) / (len(ok) or 1))
    )


def from_names(corpora):
    for corpus in FROM_NAMES:
        pool, test = read(corpora, corpus, "train")[:UNLABELLED], read(corpora, corpus, "test")[:TESTED]
        scorer = train(unlabelled=pool, encoder="auto", categories={row["labels"][0]: "" for row in pool})
        yield corpus, cell(scorer, test)


def general(corpora):
    scorer = train(encoder="multilingual", categories=read_descriptions(BUILT_IN_CATEGORIES))
    for language in LANGUAGES:
        test = [
            row for row in read(corpora, f"sib200_{language}", "test") if row["labels"][0] in TOPICS.values()
        ]
        yield language, cell(scorer, test, lambda label: TOPICS.get(at_level(label, 1)))


def languages(corpora):
    scorers = {
        one: train(read(corpora, f"sib200_{one}", "train"), encoder="multilingual") for one in LANGUAGES
    }
    for language, scorer in scorers.items():
        test = read(corpora, f"sib200_{language}", "test")
        yield language, f"own labels {cell(scorer, test)}", f"English labels {cell(scorers['en'], test)}"


TABLES = {"names": from_names, "general": general, "languages": languages}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    for table in options.tables:
        for cells in TABLES[table](options.corpora):
            print(f"| {table} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
