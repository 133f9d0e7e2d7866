"""The layout of a stored category model: dictionaries of arrays and plain values."""

from typing import Any, TypedDict, cast, final

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.report import CoveragePoint
from classmark_engine.contract import Arrays

LAYOUT_VERSION = 2
"""A model without a `layout` key has layout 1. `load_model` reads both."""

MORE_LIKELY_THAN_NOT = 0.5
MAX_MARGIN = 0.1
"""What a probability must exceed one half by, where little is known of the calibration's own error."""

WEIGHT_STEP = 1 / 2048
"""Weights are 16-bit multiples of this, since serving waits on the memory that holds them."""


class BlockWeights(TypedDict):
    term_weights: Floats  # by column
    weights: NDArray[np.int16]  # a column's categories side by side, then a register of padding


class Curve(TypedDict):
    """Maps raw scores to probabilities."""

    slopes: Floats  # by category
    offsets: Floats
    # With one label, the power of a document's spread of scores that divides them.
    # With several, the share of a negative best score that is taken off all of the document's scores.
    damping: float


class RareDetector(TypedDict):
    """A linear rescaling of the raw scores that favours rare categories, to notice possible finds of them."""

    slopes: Floats
    offsets: Floats
    categories: Flags  # the rare ones


class Calibration(Curve):
    """Maps raw scores to probabilities, and holds each label's threshold."""

    thresholds: Floats | None  # by category, when a document may have several
    floor: float  # a lower best raw score resembles nothing in training
    rare: RareDetector | None


class Consultation(TypedDict):
    """When to ask the sentence encoder, and how to join its scores to those of the terms."""

    below: float  # the confidence that the terms alone must reach
    share: float
    calibration: Calibration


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
    layout: int
    categories: list[str]
    stop_words: list[str]  # to take out of every document
    heads: list[Head | NamedHead]  # the first reads only the body; a second reads a page's fields too
    meaning: Meaning | None
    multi_label: bool
    novelty_limit: float
    min_probability: float  # that a label must exceed to be given, besides any threshold of its own
    coverage: list[CoveragePoint] | None  # None if precision was not measured label by label
    prior_ratios: Floats | None  # each category's live share over its training share, if estimated


def load_model(stored: Arrays) -> Model:
    """Return a stored model of any layout in the current one, with read-only arrays."""
    model = cast(Model, read_only(stored))
    if "layout" not in stored:
        _upgrade_layout_1(model)
    return model


def _upgrade_layout_1(model: Model) -> None:
    """Give a model of layout 1 the current meaning of `ok`, as far as what it stored allows."""
    model["layout"], model["prior_ratios"] = LAYOUT_VERSION, None
    model["multi_label"] = model["heads"][0]["judge"]["calibration"]["thresholds"] is not None
    model["min_probability"] = 0.0 if model["multi_label"] else MORE_LIKELY_THAN_NOT + MAX_MARGIN
    for head in model["heads"]:
        cascade = head["judge"]["consultation"]
        for calibration in [head["judge"]["calibration"], *([cascade["calibration"]] if cascade else [])]:
            if (thresholds := calibration["thresholds"]) is not None:
                # Its lower thresholds were never checked for precision, and its curve counts exact sets.
                calibration["thresholds"] = thresholds.clip(MORE_LIKELY_THAN_NOT)
                calibration["damping"], model["coverage"] = 0.0, None
            if evened := calibration["rare"]:
                # Its main curve favoured rare categories, and `rare` held one for an even mix. Their own
                # offsets at the training mix were not kept, but all offsets were fitted to sum to zero.
                rare, favouring = evened["categories"], calibration["offsets"]
                calibration["rare"] = RareDetector(
                    slopes=calibration["slopes"], offsets=favouring, categories=rare
                )
                calibration["slopes"] = evened["slopes"]
                calibration["offsets"] = np.where(
                    rare, -favouring[~rare].sum() / rare.sum(dtype=np.float32), favouring
                )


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
