"""Identifies the language of a document, with py3langid."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from classmark_engine.page import Content
from classmark_engine.text.fields import body

_MAX_CHARACTERS = 500
_NO_LANGUAGE = "zxx"  # py3langid's class for numbers, markup and identifiers
_MIN_PROBABILITY = 0.1
_SURE_PROBABILITY = 0.5
_SAMPLE = 500
_TABLES = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")  # py3langid's names


def language_of(document: Content, *, sure: bool = False) -> str | None:
    """Return the ISO 639-1 code of a document's language, or None if its text does not tell.

    With `sure`, the language must be more likely than all the others together.
    """
    language, probability = _identifier().classify(body(document)[:_MAX_CHARACTERS])
    known = language != _NO_LANGUAGE and probability >= (_SURE_PROBABILITY if sure else _MIN_PROBABILITY)
    return language if known else None


def language_shares(documents: Sequence[Content]) -> dict[str, float]:
    """Return each language's share of the documents whose language is sure, from a sample of them.

    The result does not depend on the order of the documents.
    """
    openings = sorted(body(document)[:_MAX_CHARACTERS] for document in documents)
    sample = openings[:: 1 + len(openings) // _SAMPLE]
    counts = Counter(filter(None, (language_of(text, sure=True) for text in sample)))
    return {language: count / counts.total() for language, count in counts.most_common()}


@cache
def _identifier() -> LanguageIdentifier:
    folder = os.environ.get("CLASSMARK_ENCODER_CACHE")
    weights, priors, codes, moves, outputs, rows = _map_tables(Path(folder)) if folder else _read_tables()
    return LanguageIdentifier(
        weights, priors, codes.tolist(), moves.data, outputs.data, norm_probs=True, tk_row=rows.data
    )


def _read_tables() -> list[NDArray[Any]]:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    # The languages that have no two-letter code are mostly varieties, which count as their nearest language.
    identifier.set_languages([_NO_LANGUAGE, *(code for code in identifier.labels if len(code) == 2)])
    return [np.ascontiguousarray(getattr(identifier, name)) for name in _TABLES]


def _map_tables(cache_folder: Path) -> list[NDArray[Any]]:
    """Memory-map the tables, so that a machine's processes share their 60 MB. The first to ask saves them."""
    paths = [cache_folder / f"py3langid-{version('py3langid')}-{name}.npy" for name in _TABLES]
    with suppress(OSError, ValueError, EOFError):  # not saved yet, or cut short
        return [np.asarray(np.load(path, mmap_mode="r")) for path in paths]
    tables = _read_tables()
    with suppress(OSError):  # a full disk should cost memory, not answers
        cache_folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder) as scratch:
            for path, table in zip(paths, tables, strict=True):
                np.save(Path(scratch, path.name), table)
                Path(scratch, path.name).replace(path)
        tables = [np.asarray(np.load(path, mmap_mode="r")) for path in paths]
    return tables
