"""The retraining gate's error rates: python -m benchmarks.gate CORPORA_FOLDER [--ranked]"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import read
from benchmarks.gate_trials import BAD_BATCHES, FIRST_SEED, Project

COSTLY = 3  # points of test accuracy
TEST_DOCUMENTS = 3000
LARGE = 2000

PROJECTS = [  # a corpus, a size, and how many projects; the quickest to train have the most
    ("20newsgroups", 200, 2),
    ("ag_news", 200, 2),
    ("banking77", 200, 4),
    ("bbc", 200, 2),
    ("reuters", 200, 2),
    ("thucnews_zh", 200, 4),
    ("20newsgroups", 2000, 3),
    ("ag_news", 2000, 3),
    ("banking77", 2000, 4),
    ("reuters", 2000, 3),
    ("thucnews_zh", 2000, 6),
    ("thucnews_zh", 5000, 2),
]
RANKED = [("tib_en", 5000, 2), ("makupalat_fi", 5000, 2), ("debtags", 4000, 2)]  # of many categories


class Outcome(NamedTuple):
    """What the gate decided about one change."""

    size: int
    change: str
    kind: str
    rejected: bool
    suspected: list[str]


def outcomes(corpora: Path, projects: Sequence[tuple[str, int, int]]) -> Iterator[Outcome]:
    """Run every trial of every project, and print each wrong decision."""
    for name, size, count in projects:
        rows, test = read(corpora, name, "train"), read(corpora, name, "test")[:TEST_DOCUMENTS]
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            for trial in Project(rows, test, size, seed).trials():
                decision = trial.decision()
                kind = "honest" if trial.honest else "costly" if trial.cost >= COSTLY else "milder"
                if kind == ("costly" if decision.passed else "honest"):
                    print(f"{name}, {size}, seed {seed}, {trial.change}: {decision.reason}", file=sys.stderr)
                yield Outcome(
                    size=size,
                    change=trial.change,
                    kind=kind,
                    rejected=not decision.passed,
                    suspected=list(decision.batches),
                )


def report(heading: str, found: Sequence[Outcome]) -> None:
    """Print the share of honest and of harmful changes that were rejected."""
    print(f"\n{heading}")
    for kind in ("honest", "costly", "milder"):
        of_kind = [outcome for outcome in found if outcome.kind == kind]
        _share(f"{kind} changes rejected", [outcome.rejected for outcome in of_kind])
        for change in dict.fromkeys(outcome.change for outcome in of_kind):
            _share(f"  {change}", [outcome.rejected for outcome in of_kind if outcome.change == change])
    suspected = [set(outcome.suspected) for outcome in found if outcome.rejected and outcome.kind != "honest"]
    _share("rejections that list both bad batches", [batches >= set(BAD_BATCHES) for batches in suspected])
    _share(
        "rejections that list an honest batch", [bool(batches - set(BAD_BATCHES)) for batches in suspected]
    )


def _share(name: str, flags: Sequence[bool]) -> None:
    print(f"{name:40} {sum(flags):4} of {len(flags):4} {sum(flags) / max(1, len(flags)):7.1%}")


def main(corpora: Path, *, ranked: bool) -> None:
    if ranked:
        report("Many categories", list(outcomes(corpora, RANKED)))
        return
    found = list(outcomes(corpora, PROJECTS))
    report(f"{LARGE:,} documents or more", [outcome for outcome in found if outcome.size >= LARGE])
    report("Fewer", [outcome for outcome in found if outcome.size < LARGE])


if __name__ == "__main__":
    main(Path(sys.argv[1]), ranked="--ranked" in sys.argv[2:])
