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

from benchmarks.corpora import Row, read
from classmark_engine.extraction import NoContent, extract

# Each corpus is scored over runs of this many words.
CORPORA = [("article_extraction", "all", 4), ("wcxb", "test", 1)]
TURN = 20  # pages; the extractors take turns, so that a busy spell slows them alike
WARM_UP = "<html><body><nav>Home</nav><article><p>A first page.</p></article></body></html>"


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
    """Return the F1 of an extracted text over runs of `size` words."""
    ours, theirs = _runs(found, size), _runs(truth, size)
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())


def _runs(text: str, size: int) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return Counter(zip(*(words[start:] for start in range(size)), strict=False))


def refusals(rows: list[Row]) -> Counter[str]:
    """Count the pages that the extractor refuses, by error code."""
    codes: Counter[str] = Counter()
    for row in rows:
        try:
            extract(row["html"])
        except NoContent as error:
            codes[error.code] += 1
    return codes


def main(corpora: Path) -> None:
    for extractor in EXTRACTORS.values():
        extractor(WARM_UP)  # loading and compiling are not timed
    for corpus, part, size in CORPORA:
        rows = [row for row in read(corpora, corpus, part) if row["main_text"].strip()]
        seconds, scores = dict.fromkeys(EXTRACTORS, 0.0), dict.fromkeys(EXTRACTORS, 0.0)
        for first in range(0, len(rows), TURN):
            for name, extractor in EXTRACTORS.items():
                turn, start = rows[first : first + TURN], time.process_time()
                found = [(extractor(row["html"]) or "", row["main_text"]) for row in turn]
                seconds[name] += time.process_time() - start
                scores[name] += sum(f1(text, truth, size) for text, truth in found)
        for name in EXTRACTORS:
            score, speed = scores[name] / len(rows), len(rows) / seconds[name]
            print(f"{corpus:20}{name:13}F1 {score:.3f} {speed:7.0f} pages a CPU second")
        print(f"{corpus:20}of {len(rows)} pages with a main text, refused: {dict(refusals(rows))}")
    rows = read(corpora, "webkb", "test")
    print(f"{'webkb':20}of {len(rows)} pages, refused: {dict(refusals(rows))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
