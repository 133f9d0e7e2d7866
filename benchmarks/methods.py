"""Every categorizing method, compared on the training splits of two corpora, as a Markdown table."""

import sys
from pathlib import Path

from benchmarks.corpora import read
from classmark.messages import catalogue
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.types import compare

CORPORA = ("cfpb", "20newsgroups")
FOLDS = 3


def main(corpora: Path) -> None:
    entries = catalogue.METHODS["categories"]
    cells: dict[str, list[str]] = {"default": []}
    cells |= {name: [] for name, entry in entries.items() if catalogue.installed(entry)}
    for name in CORPORA:
        rows = read(corpora, name, "train")
        corpus = Corpus(*([row[key] for row in rows] for key in ("id", "text", "labels")))
        result = compare.run(corpus, methods=list(cells), folds=FOLDS)
        print(f"{name}: {result['documents']:,} documents.", *result["notes"])
        for row in result["rows"]:
            cells[row["method"]] += [
                f"{100 * row['accuracy']:.1f}",
                f"{100 * row['macro_f1']:.1f}",
                f"{row['fit_seconds']:.1f}",
                f"{row['documents_per_second']:,}",
                f"{row['bytes'] / 1e6:.1f}",
            ]
    print("| method |", *(f"{name}: accuracy | macro F1 | seconds | documents/s | MB |" for name in CORPORA))
    print("|---" * (1 + 5 * len(CORPORA)) + "|")
    for method, figures in cells.items():
        print(f"| `{method}` | {' | '.join(figures)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
