"""Main-text F1 and speed, beside trafilatura and resiliparse.

python -m benchmarks.extraction CORPORA_FOLDER    (needs trafilatura and resiliparse)
"""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import trafilatura
from resiliparse.extract.html2text import extract_plain_text

from benchmarks.corpora import read
from classmark_engine.extraction import NoContent, extract

# Each corpus is scored as its authors score it: over runs of this many words.
CORPORA = [("article_extraction", "all", 4), ("wcxb", "test", 1)]


def classmark(html: str) -> str:
    try:
        return extract(html).text
    except NoContent:
        return ""


EXTRACTORS: dict[str, Callable[[str], str | None]] = {
    "classmark": classmark,
    "trafilatura": lambda html: trafilatura.extract(html, include_comments=False),
    "resiliparse": lambda html: extract_plain_text(
        html, main_content=True, comments=False, alt_texts=False, list_bullets=False
    ),
}


def f1(found: str, truth: str, size: int) -> float:
    ours, theirs = _runs(found, size), _runs(truth, size)
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())


def _runs(text: str, size: int) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return Counter(zip(*(words[start:] for start in range(size)), strict=False))


def main(corpora: Path) -> None:
    for corpus, part, size in CORPORA:
        rows = [row for row in read(corpora, corpus, part) if row["main_text"].strip()]
        for name, extractor in EXTRACTORS.items():
            extractor(rows[0]["html"])  # loading and compiling are not timed
            start = time.process_time()
            texts = [extractor(row["html"]) or "" for row in rows]
            speed = len(rows) / (time.process_time() - start)
            score = sum(f1(text, row["main_text"], size) for text, row in zip(texts, rows, strict=True))
            print(f"{corpus:20}{name:13}F1 {score / len(rows):.3f} {speed:7.0f} pages a CPU second")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
