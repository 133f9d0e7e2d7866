"""Turns pages with a known main text into labelled blocks for the extractor to learn from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from urllib.parse import urlsplit

import numpy as np

from benchmarks.corpora import Row
from classmark_engine.extraction.arrays import Flags, Floats
from classmark_engine.extraction.outline import Outline, parse
from classmark_engine.extraction.parsing.tokenizer import PARTS
from classmark_engine.extraction.texts import Texts
from classmark_engine.extraction.tree import Tree

_RUN = 3  # words in a row that count as a match


@dataclass(frozen=True)
class Example:
    """A page, or a shortened version of one, with a label for each block."""

    row: Row
    site: str
    tree: Tree
    labels: Floats  # each block's share of main text
    variant: str = "original"
    foreign: bool = False  # learned as if none of its words were known


def examples(row: Row, random: np.random.Generator) -> Iterator[Example]:
    """Yield the page and, for an article, versions of kinds that the corpus has too few of."""
    outline = parse(row["html"])
    if not (outline.texts and row["main_text"].strip()):
        return
    labels = _label(list(outline.texts), row["main_text"])
    page = Example(row, urlsplit(row.get("url", "")).netloc or row["id"], Tree(outline), labels)
    yield page
    main = labels > 0.5
    if row["labels"] != ["article"] or main.sum() < 3:
        return
    # A news brief among the same menus, teasers and comments.
    sizes = page.tree.sizes * main
    opening = np.cumsum(sizes) - sizes < np.exp(random.uniform(np.log(300), np.log(4000)))
    closing = np.arange(len(main)) >= np.flatnonzero(main)[-1]
    yield _part(page, "short", opening | closing, outline, random)
    # A small site, with few blocks and no metadata.
    paragraphs = main & (np.cumsum(sizes > 100) <= random.integers(1, 8))
    others = (labels == 0) & (random.random(len(main)) < random.uniform(2, 30) / len(main))
    plain = _without(outline, ["name", "property", "type"])
    yield _part(page, "small", paragraphs | others, plain, random)


def _part(page: Example, variant: str, kept: Flags, outline: Outline, random: np.random.Generator) -> Example:
    outline = replace(
        outline,
        texts=Texts.of(list(compress(outline.texts, kept))),
        holders=outline.holders[kept],
        linked=outline.linked[kept],
    )
    if random.random() < 0.25:
        outline = _without(outline, ["class", "hidden", "id", "itemprop", "itemtype", "role", "style"])
    return replace(
        page, tree=Tree(outline), labels=page.labels[kept], variant=variant, foreign=random.random() < 0.4
    )


def _without(outline: Outline, attributes: list[str]) -> Outline:
    spans = outline.spans.copy()
    spans[:, [PARTS.index(attribute) for attribute in attributes]] = 0
    return replace(outline, spans=spans)


def _label(texts: list[str], main_text: str) -> Floats:
    """Return each block's share of main text. Longer matches go first, so a contents list gets none."""
    blocks = [re.findall(r"\w+", text.lower()) for text in texts]
    page, truth = [word for block in blocks for word in block], re.findall(r"\w+", main_text.lower())
    matched, used = np.zeros(len(page), dtype=bool), np.zeros(len(truth), dtype=bool)
    for length, here, there in sorted(_common_runs(page, truth), key=lambda run: -run[0]):
        free = ~(matched[here : here + length] | used[there : there + length])
        if free.sum() >= _RUN:
            matched[here : here + length] |= free
            used[there : there + length] |= free
    lengths = np.array([len(block) for block in blocks])
    owners = np.repeat(np.arange(len(blocks)), lengths)
    shares: Floats = np.bincount(owners, matched, len(blocks)) / np.maximum(lengths, 1)
    return shares


def _common_runs(page: list[str], truth: list[str]) -> Iterator[tuple[int, int, int]]:
    """The length of each maximal run of words that both have, and where it starts in each."""
    starts = defaultdict(list)
    for there in range(len(truth) - _RUN + 1):
        starts[tuple(truth[there : there + _RUN])].append(there)
    for here in range(len(page)):
        for there in starts.get(tuple(page[here : here + _RUN]), [])[:30]:
            if here and there and page[here - 1] == truth[there - 1]:
                continue
            length, most = _RUN, min(len(page) - here, len(truth) - there)
            while length < most and page[here + length] == truth[there + length]:
                length += 1
            yield length, here, there
