"""Compares the powers that sharpen a hierarchy's top level in a start from names.

    python -m benchmarks.few_branches CORPORA_FOLDER

It reads training splits, and IAB's taxonomy from the folder `schemes`. Each figure is a mean over corpora.
Set CLASSMARK_ENCODER_CACHE, or every power embeds the documents again.
"""

import argparse
import re
from pathlib import Path

import numpy as np

from benchmarks.corpora import read
from benchmarks.few_shot import OK
from classmark_cli.inputs.descriptions import BUILT_IN_CATEGORIES, read_descriptions
from classmark_engine.categories.hierarchy import Level
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig

CORPORA = "bbc ag_news huffpost masakhanews_fr thucnews_zh tnews_zh 20newsgroups sib200_de"
POWERS = (1, 1.25, 1.5, 2)
DOCUMENTS = 300
# How a corpus's label starts, and the branches of `general` and of IAB's taxonomy that are right for it.
TOPICS = {
    "business|finance|stock|money": (
        "business|shopping",
        "Business and Finance|Personal Finance|Careers|Real Estate|Shopping",
    ),
    "entertainment": (
        "arts and entertainment|games",
        "Entertainment|Pop Culture|Fine Art|Books and Literature|Video Gaming|Genres|Events",
    ),
    "politics|military": ("politics|war and diplomacy", "Politics|War and Conflicts|Law"),
    "world|talk.politics": (
        "politics|war and diplomacy|crime and justice",
        "Politics|War and Conflicts|Crime|Disasters|Law|Sensitive Topics",
    ),
    "sport|rec.sport": ("sport", "Sports"),
    "health|wellness|sci.med": ("health", "Medical Health|Healthy Living"),
    "tech|sci|comp": (
        "technology|science|games",
        "Technology & Computing|Science|Video Gaming|Communication",
    ),
    "travel": ("travel|cars and transport", "Travel|Attractions|Automotive"),
    "edu": ("education", "Education"),
    "car|rec.autos|rec.motorcycles": ("cars and transport", "Automotive"),
    "game": ("games", "Video Gaming"),
    "religion|soc.religion": ("religion", "Religion & Spirituality"),
    "food": ("food and drink", "Food & Drink"),
    "crime": ("crime and justice", "Crime|Law"),
    "home|style": (
        "home and lifestyle",
        "Home & Garden|Style & Fashion|Family and Relationships|Personal Celebrations & Life Events",
    ),
}


def with_branches(rows, scheme_number):
    """Yield the text of each row that has a topic, and the branches that are right for it."""
    for row in rows:
        if topic := next((one for one in TOPICS if re.match(one, row["labels"][0].lower())), None):
            yield row["text"], TOPICS[topic][scheme_number].split("|")


def measure(scorer, documents):
    """Return the best branch's log loss, accuracy and mean score, the share ok, and that share's accuracy."""
    level = Level(scorer.categories, 1)
    sums = level.sum(scorer.predict([text for text, _ in documents])[0].probabilities)
    best, scores = sums.argmax(axis=1), sums.max(axis=1)
    right = np.array([level.names[at] in fitting for at, (_, fitting) in zip(best, documents, strict=True)])
    loss, ok = -np.log(np.abs(~right - scores) + 1e-4), scores > OK
    return loss.mean(), right.mean(), scores.mean(), ok.mean(), right[ok].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    splits = [read(corpora, corpus, "train") for corpus in CORPORA.split()]
    print(
        "| scheme | power | log loss | accuracy | mean best score | ok | right when ok |",
        "|---" * 7,
        sep="\n",
    )
    for number, scheme in enumerate((BUILT_IN_CATEGORIES, str(corpora / "schemes" / "iab-content-3.1.tsv"))):
        config = TrainingConfig(
            profile="accurate", encoder="multilingual", categories=read_descriptions(scheme)
        )
        trained = train_categories([], [], config)
        samples = [list(with_branches(rows, number))[:DOCUMENTS] for rows in splits]
        for power in POWERS:
            trained.model["prototypes"]["branches"]["power"] = power
            scorer = CategoryScorer(trained.vectorizer, trained.model)
            means = np.mean([measure(scorer, sample) for sample in samples], axis=0)
            print(f"| {Path(scheme).stem} | {power} |", " | ".join(f"{mean:.3f}" for mean in means), "|")


if __name__ == "__main__":
    main()
