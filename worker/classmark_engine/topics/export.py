"""Writes topics for people, and topics and their corpus for the Sampled-MinHashing tool."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.text.idf import column_document_frequency
from classmark_engine.topics.collection import Collection
from classmark_engine.topics.model import Topic

_MOST_PAIRS = 3_000_000  # of a document and a word; about 25 MB in each of two files

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def topic_files(topics: Sequence[Topic], collection: Collection) -> dict[str, str]:
    """A line a topic. The tool's values are whole numbers, so `.models` has ranks, the first word highest."""
    totals, used = (
        collection.counts.sum(axis=0).tolist(),
        column_document_frequency(collection.counts).tolist(),
    )
    return {
        "topics.probs.txt": _text(
            "0" if shares is None else _list(terms, shares, ".6g") for terms, shares in topics
        ),
        "topics.models": _text(_list(terms, np.arange(len(terms), 0, -1)) for terms, _ in topics),
        "topics.vocab": _text(
            f"{term} = {id_} = {totals[id_]:.0f} {used[id_]}" for id_, term in enumerate(collection.terms)
        ),
        "topics.docs": _text(collection.ids),
    }


def corpus_files(counts: csr_array) -> dict[str, str]:
    """None for a corpus too large to travel in a result."""
    if counts.nnz > _MOST_PAIRS:
        return {}
    return {"topics.corpus": _text(_rows(counts)), "topics.ifs": _text(_rows(csr_array(counts.T)))}


def summary_files(described: Sequence[dict[str, Any]]) -> dict[str, str]:
    words, documents = [], []
    for topic in described:
        heading = f"Topic {topic['line']}: {topic['name']} ({topic['share']:.1%} of the corpus)"
        lines = [
            f"{'-' if word['probability'] is None else format(word['probability'], '.6f')} {word['word']}"
            for word in topic["words"]
        ]
        words += [heading, *lines, ""]
        documents += [heading, *topic["documents"], ""]
    return {"topics.summary.txt": _text(words), "topics.documents.txt": _text(documents)}


def _rows(matrix: csr_array) -> Iterable[str]:
    matrix = matrix.sorted_indices()
    return (_list(matrix.indices[a:b], matrix.data[a:b]) for a, b in pairwise(matrix.indptr))


def _list(ids: Any, values: Any, style: str = ".0f") -> str:
    pairs = zip(ids.tolist(), values.tolist(), strict=True)
    return " ".join([str(len(ids)), *(f"{id_}:{value:{style}}" for id_, value in pairs)])


def _text(lines: Iterable[str]) -> str:
    """A line break in a document's id would shift every later one, and an escape would reach the terminal."""
    return "".join(CONTROL.sub(" ", line) + "\n" for line in lines)
