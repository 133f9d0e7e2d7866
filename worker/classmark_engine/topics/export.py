"""Exports topics as summaries for people, and with their corpus as files for the Sampled-MinHashing tool."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.text.idf import column_document_frequency
from classmark_engine.topics.collection import Collection
from classmark_engine.topics.model import Topic

_MAX_PAIRS = 3_000_000  # of a document and a word; about 25 MB in each of two files

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def topic_files(topics: Sequence[Topic], collection: Collection) -> dict[str, str]:
    """Return the files of topics, vocabulary and document ids, by name.

    The tool's values are whole numbers, so `.models` holds ranks, with the first word highest.
    """
    totals, document_frequency = (
        collection.counts.sum(axis=0).tolist(),
        column_document_frequency(collection.counts).tolist(),
    )
    return {
        "topics.probs.txt": _join_lines(
            "0" if shares is None else _format_list(terms, shares, ".6g") for terms, shares in topics
        ),
        "topics.models": _join_lines(
            _format_list(terms, np.arange(len(terms), 0, -1)) for terms, _ in topics
        ),
        "topics.vocab": _join_lines(
            f"{term} = {id_} = {totals[id_]:.0f} {document_frequency[id_]}"
            for id_, term in enumerate(collection.terms)
        ),
        "topics.docs": _join_lines(collection.ids),
    }


def corpus_files(counts: csr_array) -> dict[str, str]:
    """Return the corpus and its inverted file by name, or nothing if they are too large for a result."""
    if counts.nnz > _MAX_PAIRS:
        return {}
    return {
        "topics.corpus": _join_lines(_rows(counts)),
        "topics.ifs": _join_lines(_rows(csr_array(counts.T))),
    }


def summary_files(described: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Return readable lists of each topic's words and documents, by file name."""
    words, documents = [], []
    for topic in described:
        heading = f"Topic {topic['line']}: {topic['name']} ({topic['share']:.1%} of the corpus)"
        lines = [
            f"{'-' if word['probability'] is None else format(word['probability'], '.6f')} {word['word']}"
            for word in topic["words"]
        ]
        words += [heading, *lines, ""]
        documents += [heading, *topic["documents"], ""]
    return {"topics.summary.txt": _join_lines(words), "topics.documents.txt": _join_lines(documents)}


def _rows(matrix: csr_array) -> Iterable[str]:
    matrix = matrix.sorted_indices()
    return (_format_list(matrix.indices[a:b], matrix.data[a:b]) for a, b in pairwise(matrix.indptr))


def _format_list(ids: Any, values: Any, style: str = ".0f") -> str:
    pairs = zip(ids.tolist(), values.tolist(), strict=True)
    return " ".join([str(len(ids)), *(f"{id_}:{value:{style}}" for id_, value in pairs)])


def _join_lines(lines: Iterable[str]) -> str:
    """Join lines without control characters, which would shift later ids or reach the terminal."""
    return "".join(CONTROL.sub(" ", line) + "\n" for line in lines)
