"""The layout of a stored category model: dictionaries of arrays and plain values."""

from typing import Any, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags, Floats, Indices

WEIGHT_STEP = 1 / 2048
"""Weights are 16-bit multiples of this, since serving waits on the memory that holds them."""


class BlockWeights(TypedDict):
    term_weights: Floats  # by column
    weights: NDArray[np.int16]  # a column's categories side by side, then a register of padding


class Curve(TypedDict):
    """Turns raw scores into probabilities."""

    slopes: Floats  # by category
    offsets: Floats
    damping: float  # the power of a document's spread of scores that divides them


class Rare(Curve):
    """The curve that would hold if these categories were as common as the others, with no more favour."""

    categories: Flags


class Calibration(Curve):
    """Turns them into labels too."""

    thresholds: Floats | None  # by category, when a document may have several
    floor: float  # a lower best raw score resembles nothing in training
    rare: Rare | None  # if any categories are favoured


class Consultation(TypedDict):
    """When to ask the sentence encoder, and how to join its scores to those of the terms."""

    below: float  # the confidence that the terms alone must reach
    share: float
    calibration: Calibration


class CoveragePoint(TypedDict):
    threshold: float
    precision: float
    assured: float  # a lower confidence bound on the precision
    coverage: float


class Judge(TypedDict):
    calibration: Calibration
    consultation: Consultation | None


@final
class Head(TypedDict):
    """A linear model for documents that have most of its `fields`."""

    fields: list[str]
    blocks: dict[str, BlockWeights]
    biases: Floats
    judge: Judge


class NamedModel(TypedDict):
    """What a named method has learnt. Its own score becomes a raw one as (score - middle) / reach."""

    method: str
    learnt: dict[str, Any] | None  # None if there was nothing to tell apart
    categories: Indices  # those that it scores
    constants: Floats  # raw scores for the others, which had every example or none
    middle: float
    reach: float


@final
class NamedHead(TypedDict):
    fields: list[str]
    named: NamedModel
    judge: Judge


class Meaning(TypedDict):
    """Scores a document by how near its embedding lies to those of some training documents."""

    encoder: str  # its fingerprint
    landmarks: Floats
    sharpness: float
    weights: Floats  # landmark by category
    gibberish: Floats | None  # where random letters lie, for a model with too few words to notice them


class Model(TypedDict):
    categories: list[str]
    stop_words: list[str]  # to take out of every document
    heads: list[Head | NamedHead]  # the first reads only the body; a second reads a page's fields too
    meaning: Meaning | None
    novelty_limit: float
    coverage: list[CoveragePoint]


def read_only(stored: Any) -> Any:
    """Plain read-only arrays: memory maps are slow to index, and Numba compiles anew for writable ones."""
    if isinstance(stored, dict):
        return {name: read_only(value) for name, value in stored.items()}
    if isinstance(stored, list):
        return list(map(read_only, stored))
    if isinstance(stored, np.ndarray):
        stored = stored.view(np.ndarray)
        stored.flags.writeable = False
    return stored
